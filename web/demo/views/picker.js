import { downloads, removeDownloads } from "../../src/browser/index.js";
import { byId, make } from "../dom.js";
import { megabytes } from "../format.js";

/** @import {ModelEntry} from "../site.js" */

/** The dialog that lists the models, with their sizes and what of them is on this device. */
export class Picker {
  #dialog = byId("models", "dialog");
  #entries;
  #current;
  #onChoose;

  /**
   * @param {ModelEntry[]} entries
   * @param {(entry: ModelEntry) => void} onChoose
   */
  constructor(entries, onChoose) {
    this.#entries = entries;
    this.#current = entries[0];
    this.#onChoose = onChoose;
    byId("open-models").onclick = () => this.#refresh().then(() => this.#dialog.showModal());
    byId("remove-all").onclick = () => this.#remove(new URL(".", document.baseURI));
    byId("backend-choice").onchange = () => this.#choose(this.#current);
    this.#dialog.onclick = ({ target, offsetX: x, offsetY: y }) => {
      const outside = x < 0 || y < 0 || x > this.#dialog.offsetWidth || y > this.#dialog.offsetHeight;
      if (target === this.#dialog && outside) this.#dialog.close();
    };
    this.current = entries[0];
  }

  /** @param {ModelEntry} entry */
  set current(entry) {
    this.#current = entry;
    byId("model-name").textContent = entry.name;
  }

  /** @param {ModelEntry} entry */
  #choose(entry) {
    this.#dialog.close();
    this.#onChoose(entry);
  }

  /** @param {string | URL} url */
  async #remove(url) {
    await removeDownloads(url);
    await this.#refresh();
    this.#dialog.querySelector("button")?.focus();
  }

  async #refresh() {
    const kept = await downloads().catch(() => []);
    const bytesUnder = (/** @type {string} */ path) =>
      kept.reduce(
        (sum, { url, bytes }) => (url.startsWith(new URL(path, document.baseURI).href) ? sum + bytes : sum),
        0,
      );
    byId("model-list").replaceChildren(...this.#entries.map((entry) => this.#row(entry, bytesUnder(entry.url))));
    byId("kept").textContent = bytesUnder(".")
      ? `${megabytes(bytesUnder("."))} kept, with the runtime`
      : "Nothing is kept on this device";
    byId("remove-all", "button").disabled = !bytesUnder(".");
  }

  /**
   * @param {ModelEntry} entry
   * @param {number} keptBytes
   */
  #row(entry, keptBytes) {
    const inUse = entry === this.#current;
    const whole = keptBytes > entry.bytes / 2;
    const button = (/** @type {string} */ text, /** @type {() => void} */ onclick) =>
      make("button", { type: "button", ariaLabel: `${text} ${entry.name}`, onclick }, text);
    return make(
      "li",
      { ariaCurrent: String(inUse) },
      make(
        "div",
        {},
        make("b", {}, entry.name),
        make(
          "span",
          { className: "count" },
          ` ${megabytes(entry.bytes)}${whole ? " · downloaded" : ""}${inUse ? " · in use" : ""}`,
        ),
        make("p", { className: "note" }, entry.about),
      ),
      ...(whole ? [button("Remove", () => this.#remove(entry.url))] : []),
      ...(inUse
        ? []
        : [
            Object.assign(
              button("Use", () => this.#choose(entry)),
              { className: "primary" },
            ),
          ]),
    );
  }
}
