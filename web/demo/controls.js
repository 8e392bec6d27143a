import { byId, make, setIcon } from "./dom.js";
import { rating } from "./legend.js";

/** @import {Manifest} from "../src/engine/manifest.js" */
/** @import {LoadOptions} from "../src/types.js" */
/** @import {Sound} from "./sound/sounds.js" */
/** @typedef {"live" | "record"} Mode */

/**
 * @typedef {object} Actions
 * @property {(sound: Sound) => void} chooseSound
 * @property {(mode: Mode) => void} toggleMicrophone
 * @property {() => void} remix
 * @property {() => void} rethreshold
 * @property {(activation: "sigmoid" | "softmax") => void} rescore
 * @property {() => void} benchmark
 */

const MODES = /** @type {const} */ ({ live: "Listen live", record: "Record" });

/** The page's inputs: what they are set to, and what they set off. */
export class Controls {
  /** @type {number | undefined} Without one, the model's own thresholds hold. */
  threshold;
  #ownThreshold = 0.5;
  /** @type {number[] | null} The scale of a model that gives a rating. */
  #ratingLimits = null;
  #slider = byId("threshold", "input");
  #mixSound = byId("mix-sound", "select");
  #mixLevel = byId("mix-level", "input");
  #sounds;

  /**
   * @param {Sound[]} sounds
   * @param {Actions} actions
   */
  constructor(sounds, actions) {
    this.#sounds = sounds;
    const chips = sounds.map((sound) =>
      make("button", { type: "button", onclick: () => actions.chooseSound(sound) }, sound.name),
    );
    byId("sounds").append(...chips);
    onFile((file) => {
      this.stopMixing();
      actions.chooseSound({ name: file.name, open: async () => file });
    });
    byId("live").onclick = () => actions.toggleMicrophone("live");
    byId("record").onclick = () => actions.toggleMicrophone("record");
    byId("benchmark").onclick = actions.benchmark;
    byId("activation").onchange = ({ target }) => actions.rescore(/** @type {any} */ (target).value);

    this.#mixSound.append(...sounds.map(({ name }) => new Option(name)));
    this.#mixSound.onchange = this.#mixLevel.onchange = actions.remix;
    byId("mix").oninput = () => {
      this.#mixLevel.disabled = !this.overlay;
      byId("mix-level-value").textContent = `${this.mixDecibels > 0 ? "+" : ""}${this.mixDecibels} dB`;
    };

    this.#slider.oninput = byId("threshold-reset").onclick = (/** @type {Event} */ { target }) => {
      this.threshold = target === this.#slider ? this.#slider.valueAsNumber : undefined;
      this.#slider.focus();
      this.#showThreshold();
      actions.rethreshold();
    };
    this.#showThreshold();
  }

  /** @returns {Sound | undefined} */
  get overlay() {
    return this.#sounds[this.#mixSound.selectedIndex - 1];
  }

  get mixDecibels() {
    return this.#mixLevel.valueAsNumber;
  }

  get backend() {
    return /** @type {LoadOptions["backend"]} */ (byId("backend-choice", "select").value);
  }

  set backend(backend) {
    byId("backend-choice", "select").value = backend ?? "auto";
  }

  stopMixing() {
    this.#mixSound.value = "";
    this.#mixLevel.disabled = true;
  }

  /** @param {Manifest} manifest */
  fitThresholdTo({ heads }) {
    const { limits, events, activation } = heads.find((head) => head.default) ?? heads[0];
    this.#ratingLimits = activation === "clamp" ? limits : null;
    const step = (limits[1] - limits[0]) / 100;
    Object.assign(this.#slider, { min: limits[0] + step, max: limits[1] - step, step });
    this.#ownThreshold = events?.on.toSorted((a, b) => a - b)[events.on.length >> 1] ?? limits[0];
    this.threshold = undefined;
    this.#showThreshold();
  }

  /** @param {{sound?: Sound, mode?: Mode, settled: boolean}} state */
  show({ sound, mode, settled }) {
    for (const [index, chip] of byId("sounds").querySelectorAll("button").entries()) {
      chip.ariaPressed = String(this.#sounds[index] === sound);
    }
    for (const [id, text] of Object.entries(MODES)) {
      const button = byId(id, "button");
      button.classList.toggle("capturing", id === mode);
      button.disabled = Boolean(mode) && id !== mode;
      button.lastElementChild?.replaceChildren(id === mode ? "Stop" : text);
      setIcon(button, id === mode ? "stop" : id);
    }
    this.#slider.disabled = byId("benchmark", "button").disabled = !settled;
    byId("threshold-reset", "button").disabled = !settled;
    byId("mix", "fieldset").disabled = Boolean(mode);
  }

  #showThreshold() {
    const { threshold } = this;
    const limits = this.#ratingLimits;
    const written = (/** @type {number} */ value) => (limits ? rating(value, limits) : `${Math.round(100 * value)}%`);
    const text = threshold === undefined ? "the model’s own" : written(threshold);
    byId("threshold-value").textContent = this.#slider.ariaValueText = text;
    this.#slider.valueAsNumber = threshold ?? this.#ownThreshold;
    byId("threshold-reset").hidden = threshold === undefined;
  }
}

/** @param {(file: File) => void} use Gets each file that is chosen, or dropped anywhere on the page. */
function onFile(use) {
  const input = byId("file", "input");
  byId("choose").onclick = () => input.click();
  input.onchange = () => {
    if (input.files?.length) use(input.files[0]);
    input.value = "";
  };
  document.ondragover = (drag) => {
    if (!drag.dataTransfer?.types.includes("Files")) return;
    drag.preventDefault();
    byId("drop").hidden = false;
  };
  document.ondragleave = ({ relatedTarget }) => {
    if (!relatedTarget) byId("drop").hidden = true;
  };
  document.ondrop = (drag) => {
    drag.preventDefault();
    byId("drop").hidden = true;
    if (drag.dataTransfer?.files.length) use(drag.dataTransfer.files[0]);
  };
}
