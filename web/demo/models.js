import { load } from "../src/browser/index.js";

/** @import {Model} from "../src/model.js" */
/** @import {LoadOptions} from "../src/types.js" */
/** @import {ModelEntry} from "./site.js" */

/** Keeps the built-in model, and at most one other, loaded. */
export class Models {
  /** @type {Map<ModelEntry, {backend: string, model: Model}>} */
  #loaded = new Map();

  /** @param {ModelEntry} builtIn */
  constructor(builtIn) {
    this.builtIn = builtIn;
  }

  /**
   * @param {ModelEntry} entry
   * @param {LoadOptions} options
   */
  async open(entry, { backend = "auto", ...options }) {
    const earlier = this.#loaded.get(entry);
    if (earlier?.backend === backend) return earlier.model;
    const model = await load(entry.url, { backend, ...options });
    this.#loaded.get(entry)?.model.close();
    this.#loaded.set(entry, { backend, model });
    return model;
  }

  /**
   * The built-in model draws the spectrogram for the microphone, and for a model that reads none.
   * @param {LoadOptions} options
   */
  async painter(options) {
    return this.#loaded.get(this.builtIn)?.model ?? this.open(this.builtIn, options);
  }

  /** @param {ModelEntry} kept */
  closeAllBut(kept) {
    for (const [entry, { model }] of this.#loaded) {
      if (entry === kept || entry === this.builtIn) continue;
      model.close();
      this.#loaded.delete(entry);
    }
  }
}
