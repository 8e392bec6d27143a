import { openMicrophone } from "../src/browser/index.js";
import { AudioError } from "../src/errors.js";
import { Challenges } from "./challenges.js";
import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { clamp, clock, megabytes } from "./format.js";
import { labelFile } from "./labelling.js";
import { hearLive } from "./live.js";
import { Models } from "./models.js";
import { Scene, scoresOf, summaryOf } from "./scene.js";
import { Screen } from "./screen.js";
import { bundledSounds, LONGEST_MIX_SECONDS, mix } from "./sound/sounds.js";
import { Take } from "./sound/take.js";
import { benchmark } from "./views/benchmark.js";
import { showDevice } from "./views/device.js";
import { complain, dismiss, showStatus } from "./views/notices.js";
import { readsPatches } from "./views/patches.js";
import { Picker } from "./views/picker.js";

/** @import {Model} from "../src/model.js" */
/** @import {Progress} from "../src/types.js" */
/** @import {Mode} from "./controls.js" */
/** @import {ModelEntry, Site} from "./site.js" */
/** @import {Sound} from "./sound/sounds.js" */

const SHOWN_GROWING_AFTER_MS = 2000;

/** Turns what the visitor does into work for the model, and its results into scenes. The newest wish wins. */
export class App {
  /** @type {Model | null} */
  #model = null;
  /** @type {{mode: Mode, take?: Take} | null} */
  #capture = null;
  #loading = /** @type {AbortController | null} */ (null);
  #work = new AbortController();
  #rethresholding = false;
  #challenges = new Challenges();
  #site;
  #sound;
  #entry;
  #models;
  #screen;
  #picker;
  #controls;

  /** @param {Site} site */
  constructor(site) {
    const sounds = bundledSounds(site.sounds);
    this.#site = site;
    this.#sound = sounds[0];
    this.#entry = site.models[0];
    this.#models = new Models(this.#entry);
    this.#screen = new Screen(Scene.ofPreview(this.#sound, site.preview));
    this.#screen.showChallenges(this.#challenges);
    this.#picker = new Picker(site.models, (entry) => this.useModel(entry));
    this.#controls = new Controls(sounds, {
      chooseSound: (sound) => this.#chooseSound(sound),
      toggleMicrophone: (mode) => this.#toggleMicrophone(mode),
      remix: () => this.#chooseSound(this.#sound),
      rethreshold: () => this.#rethreshold(),
      rescore: (activation) => this.#rescore(activation),
      benchmark: () => this.#benchmark(),
    });
    this.#showControls();
    const { scene } = this.#screen;
    this.#sound.open().then(
      (file) => this.#update(scene, { file }),
      () => {},
    );
  }

  /** @param {ModelEntry} entry */
  async useModel(entry) {
    this.#loading?.abort();
    const loading = new AbortController();
    this.#loading = loading;
    this.#work.abort();
    this.#capture?.take?.microphone.close();
    dismiss();
    this.#showControls();
    const cancel = this.#model ? () => loading.abort() : undefined;
    const meanwhile = this.#model ? "" : "This result was made in advance. ";
    showStatus(`${meanwhile}Starting ${entry.name}`, null, cancel);
    const onProgress = (/** @type {{loaded: number, total: number}} */ { loaded, total }) =>
      showStatus(
        `${meanwhile}Downloading ${entry.name}: ${megabytes(loaded)} of ${megabytes(total)}`,
        loaded / total,
        cancel,
      );
    try {
      const model = await this.#models.open(entry, {
        backend: this.#controls.backend,
        onProgress,
        signal: loading.signal,
      });
      // The scene of a model that was loaded already stays, and so must the threshold that it was made with.
      if (model !== this.#model) this.#controls.fitThresholdTo(model.manifest);
      [this.#model, this.#entry, this.#picker.current] = [model, entry, entry];
      showDevice(model);
      history.replaceState(
        null,
        "",
        entry === this.#site.models[0] ? location.pathname : `?model=${encodeURIComponent(entry.name)}`,
      );
    } catch (error) {
      if (this.#loading !== loading) return;
      this.#controls.backend = "auto";
      if (!loading.signal.aborted)
        complain(`The model ${entry.name} could not be loaded.`, error, () => this.useModel(entry));
      showStatus(this.#model ? "" : "This result was made in advance");
    }
    this.#loading = null;
    this.#models.closeAllBut(this.#entry);
    const { scene } = this.#screen;
    const unchanged = scene.sounds[0] === this.#sound && scene.sounds[1] === this.#controls.overlay;
    if (this.#maker && scene.analysis && unchanged) this.#present(scene);
    else if (this.#model && !this.#capture) await this.#label(this.#model);
  }

  /** @param {Sound} sound */
  #chooseSound(sound) {
    this.#capture?.take?.microphone.close();
    this.#capture = null;
    this.#sound = sound;
    dismiss();
    this.#showControls();
    // A model that is on its way labels the sound when it arrives.
    if (this.#loading) return;
    if (this.#model) this.#label(this.#model);
    else this.useModel(this.#entry);
  }

  /** Cancels the work under way, and returns the signal for the next. */
  #restart() {
    this.#work.abort();
    this.#work = new AbortController();
    return this.#work.signal;
  }

  /** @param {Model} model */
  async #label(model) {
    const signal = this.#restart();
    const before = this.#screen.scene;
    const { overlay, mixDecibels, threshold } = this.#controls;
    const scene = Scene.after(before, model, overlay ? [this.#sound, overlay] : [this.#sound]);
    const stop = () => {
      this.#work.abort();
      Object.assign(scene, { finished: true, warning: "stopped early: only the start was labelled" });
      this.#present(this.#screen.scene);
    };
    /** @type {(window: Progress, ms: number) => void} */
    const onWindow = ({ end, duration }, ms) => {
      showStatus(`Labelling: ${clock(end, 0)} heard`, duration && end / duration, stop);
      if (this.#screen.scene === scene) return this.#screen.refresh();
      // A result that is about to be ready replaces the last one in one go.
      if ((ms * scene.duration) / end < SHOWN_GROWING_AFTER_MS) return;
      this.#screen.show(scene);
      this.#showControls();
    };
    showStatus("Labelling", null, stop);
    try {
      const files = await Promise.all(scene.sounds.map((sound) => sound.open()));
      const { file, cut } = overlay ? await mix(model, files, mixDecibels, signal) : { file: files[0], cut: false };
      const painter = model.manifest.front_end.kind === "log_mel" ? model : await this.#models.painter({ signal });
      scene.labellingMs = await labelFile(scene, file, { model, painter }, { threshold, signal, onWindow });
      if (cut) scene.warning ??= `only the first ${LONGEST_MIX_SECONDS / 60} minutes are mixed`;
      this.#present(scene);
      if (threshold !== this.#controls.threshold) this.#rethreshold();
      this.#judge(model, scene);
    } catch (error) {
      if (signal.aborted) return;
      this.#work.abort();
      const retry = error instanceof AudioError ? undefined : () => this.#chooseSound(scene.sounds[0]);
      complain(`“${scene.name}” could not be labelled.`, error, retry);
      this.#present(before);
    }
  }

  /**
   * Shows a scene that no more work is being done on.
   * @param {Scene} scene
   */
  #present(scene) {
    scene.live = false;
    this.#sound = scene.sounds[0] ?? this.#sound;
    this.#screen.show(scene);
    showStatus(summaryOf(scene));
    this.#showControls();
  }

  /**
   * Changes a scene, and draws it if it is still the one on show.
   * @param {Scene} scene
   * @param {Partial<Scene>} changes
   */
  #update(scene, changes) {
    Object.assign(scene, changes);
    if (scene === this.#screen.scene) this.#screen.show();
  }

  #showControls() {
    const mode = this.#capture?.mode;
    const settled = Boolean(this.#maker && this.#screen.scene.analysis) && !mode && !this.#loading;
    this.#controls.show({ sound: mode ? undefined : this.#sound, mode, settled });
  }

  /** The model that made the scene on show, if it is still loaded. */
  get #maker() {
    return this.#model?.manifest === this.#screen.scene.manifest ? this.#model : null;
  }

  async #rethreshold() {
    const [model, { scene }] = [this.#maker, this.#screen];
    const { threshold } = this.#controls;
    if (!model || !scene.analysis || this.#rethresholding) return;
    this.#rethresholding = true;
    try {
      const { events } = await model.label(scene.analysis, { threshold });
      this.#update(scene, { events });
      if (scene === this.#screen.scene && byId("progress").hidden) showStatus(summaryOf(scene));
    } catch (error) {
      if (model === this.#model) complain("The threshold could not be changed.", error);
    }
    this.#rethresholding = false;
    // The slider may have moved on meanwhile.
    if (threshold !== this.#controls.threshold) this.#rethreshold();
  }

  /** @param {"sigmoid" | "softmax"} activation */
  async #rescore(activation) {
    const [model, { scene }] = [this.#maker, this.#screen];
    scene.activation = activation;
    if (!model || !scene.analysis) return;
    try {
      const scores = await scoresOf(model, scene.analysis, activation);
      if (scene.activation === activation) this.#update(scene, { scores });
      this.#judge(model, scene);
    } catch (error) {
      if (model === this.#model) complain("The scores could not be changed.", error);
    }
  }

  /**
   * @param {Model} model
   * @param {Scene} scene
   */
  async #judge(model, scene) {
    if (!readsPatches(model.manifest)) return;
    // It fails only if the model is closed meanwhile, and then there is nothing to judge.
    await this.#challenges.judge(model, scene).catch(() => {});
    this.#screen.showChallenges(this.#challenges);
  }

  /** @param {Mode} mode */
  async #toggleMicrophone(mode) {
    if (this.#capture) return this.#capture.take?.microphone.close();
    /** @type {{mode: Mode, take?: Take}} */
    const capture = { mode };
    this.#capture = capture;
    dismiss();
    try {
      capture.take = new Take(await openMicrophone());
    } catch (error) {
      this.#capture = null;
      return complain("There is no microphone to listen to.", error, () => this.#toggleMicrophone(mode));
    }
    // Something else may have been chosen while the browser was asking.
    if (this.#capture !== capture) return capture.take.microphone.close();
    const file = await this.#listen(capture.take, mode);
    if (this.#capture !== capture) return;
    this.#controls.stopMixing();
    this.#chooseSound(capture.take.seconds ? { name: "Your recording", open: async () => file } : this.#sound);
  }

  /**
   * @param {Take} take
   * @param {Mode} mode
   */
  async #listen(take, mode) {
    const signal = this.#restart();
    const scene = new Scene(
      mode === "live" ? "Listening" : "Recording",
      this.#model?.heads ?? this.#site.preview.heads,
    );
    this.#screen.show(Object.assign(scene, { live: true }));
    this.#showControls();
    const onError = (/** @type {unknown} */ error) => {
      if (!signal.aborted) complain("Listening failed; the sound is still being recorded.", error);
    };
    /** @type {((block: Float32Array) => void) | undefined} */
    let push;
    const file = await take.record((block) => {
      push?.(block);
      // The model may still be on its way.
      if (!push && this.#model && !this.#loading) {
        const models = { model: mode === "live" ? this.#model : null, painter: this.#models.painter({ signal }) };
        push = hearLive(scene, take, models, { threshold: this.#controls.threshold, signal, onError });
        showStatus(mode === "live" ? "Talk, laugh, cough or hum. Stop to play it back" : "Stop to label it");
      }
      scene.duration = take.seconds;
      byId(mode).style.setProperty("--level", String(clamp(1 + Math.log10(take.level) / 3, 0, 1)));
      if (scene === this.#screen.scene) this.#screen.refresh();
    });
    if (!signal.aborted) this.#work.abort();
    return file;
  }

  async #benchmark() {
    const model = this.#model;
    if (!model) return;
    byId("benchmark", "button").disabled = true;
    await benchmark(model).catch((error) => model === this.#model && complain("The benchmark failed.", error));
    this.#showControls();
  }
}
