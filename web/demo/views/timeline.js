import { byId, fitCanvas, make } from "../dom.js";
import { clamp, clock } from "../format.js";
import { Lanes } from "./lanes.js";

/** @import {Scene} from "../scene.js" */
/** @import {Player} from "../sound/player.js" */

const SHORTEST_SPAN_SECONDS = 1;
const LIVE_SPAN_SECONDS = 12;
const PIXELS_A_TICK = 64;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600];
const PITCHES = { "250 Hz": 250, "1 kHz": 1000, "2 kHz": 2000, "4 kHz": 4000 };

/** The spectrogram, the time axis and the lanes of events, over one stretch of the sound. */
export class Timeline {
  #canvas = byId("spectrogram", "canvas");
  #pan = byId("pan", "input");
  #start = 0;
  /** Infinite while the whole sound is to be shown. */
  #zoomedSpan = Infinity;
  #scene;
  #player;
  #lanes;

  /**
   * @param {Scene} scene
   * @param {Player} player
   */
  constructor(scene, player) {
    this.#scene = scene;
    this.#player = player;
    this.#lanes = new Lanes(player);
    byId("zoom-in").onclick = () => this.#zoom(0.5);
    byId("zoom-out").onclick = () => this.#zoom(2);
    this.#pan.oninput = () => this.#scrollTo(this.#pan.valueAsNumber);
    this.#canvas.onpointerdown = this.#canvas.onpointermove = (pointer) => {
      if (pointer.buttons === 1) this.#seek(this.#timeAt(pointer));
    };
    this.#canvas.onkeydown = (press) => this.#onKey(press);
    byId("stage").addEventListener("wheel", (wheel) => this.#onWheel(wheel), { passive: false });
    new ResizeObserver(() => this.show(this.#scene)).observe(this.#canvas);
  }

  get #span() {
    return this.#scene.live ? LIVE_SPAN_SECONDS : Math.min(this.#zoomedSpan, this.#scene.duration || 1);
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene !== this.#scene) [this.#scene, this.#zoomedSpan] = [scene, Infinity];
    byId("stage").classList.toggle(
      "wordy",
      scene.legend.labels.some((label) => label.length > 13),
    );
    const span = this.#span;
    const latest = Math.max(scene.duration - span, 0);
    this.#start = scene.live ? latest : clamp(this.#start, 0, latest);
    const { context, width, height } = fitCanvas(this.#canvas);
    const { picture } = scene;
    if (picture && width)
      context.drawImage(picture.paint(this.#start, span, width * Math.min(devicePixelRatio, 2)), 0, 0, width, height);
    const pitches = Object.entries(picture ? PITCHES : {});
    byId("pitches").replaceChildren(
      ...pitches.map(([name, hertz]) =>
        make("span", { css: { bottom: `${100 * (picture?.heightOf(hertz) ?? 0)}%` } }, name),
      ),
    );
    this.#drawAxis(width);
    this.#lanes.show(scene, { start: this.#start, span, width });

    Object.assign(this.#pan, { hidden: scene.live || !latest, max: latest, value: this.#start });
    byId("zoom-in").ariaDisabled = String(scene.live || span <= SHORTEST_SPAN_SECONDS);
    byId("zoom-out").ariaDisabled = String(scene.live || !latest);
    this.#placePlayhead();
  }

  /** Turns the page when the sound plays out of view. */
  followPlayer() {
    const { time, playing } = this.#player;
    if (playing && this.#span < this.#scene.duration && !this.#inView(time)) this.#scrollTo(time - 0.1 * this.#span);
    this.#placePlayhead();
  }

  #placePlayhead() {
    const { time } = this.#player;
    const playhead = byId("playhead");
    playhead.hidden = this.#scene.live || !time;
    playhead.style.left = `${(100 * (time - this.#start)) / this.#span}%`;
    const values = {
      ariaValueNow: time.toFixed(0),
      ariaValueMax: this.#scene.duration.toFixed(0),
      ariaValueText: clock(time, 0),
    };
    Object.assign(this.#canvas, values);
  }

  /** @param {number} width */
  #drawAxis(width) {
    const span = this.#span;
    const step = TICK_SECONDS.find((seconds) => (seconds / span) * width >= PIXELS_A_TICK) ?? span;
    const ticks = [];
    for (let tick = Math.ceil(this.#start / step); ; tick++) {
      const left = ((tick * step - this.#start) / span) * width;
      if (!(left < width - 0.7 * PIXELS_A_TICK)) break;
      ticks.push(make("span", { css: { left: `${left}px` } }, clock(tick * step, step < 1 ? 1 : 0)));
    }
    byId("axis").replaceChildren(...ticks);
  }

  /** @param {number} time */
  #inView(time) {
    return this.#start <= time && time <= this.#start + this.#span;
  }

  /** @param {MouseEvent} pointer */
  #timeAt({ clientX }) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return this.#start + clamp((clientX - left) / width, 0, 1) * this.#span;
  }

  /** @param {number} start */
  #scrollTo(start) {
    this.#start = start;
    this.show(this.#scene);
  }

  /** @param {number} time */
  #seek(time) {
    if (this.#scene.live) return;
    this.#player.time = clamp(time, 0, this.#scene.duration);
    if (!this.#inView(time)) this.#scrollTo(time - this.#span / 2);
  }

  /**
   * @param {number} factor
   * @param {number} anchor The time that stays in its place.
   */
  #zoom(factor, anchor = this.#inView(this.#player.time) ? this.#player.time : this.#start + this.#span / 2) {
    const before = this.#span;
    const span = Math.max(before * factor, SHORTEST_SPAN_SECONDS);
    this.#zoomedSpan = span < this.#scene.duration ? span : Infinity;
    this.#scrollTo(anchor - ((anchor - this.#start) * this.#span) / before);
  }

  /** @param {WheelEvent} wheel */
  #onWheel(wheel) {
    const sideways = Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY) && this.#span < this.#scene.duration;
    // A pinch on a trackpad arrives with the control key.
    if (wheel.ctrlKey) this.#zoom(Math.exp(clamp(wheel.deltaY, -30, 30) / 100), this.#timeAt(wheel));
    else if (sideways) this.#scrollTo(this.#start + (wheel.deltaX * this.#span) / this.#canvas.clientWidth);
    else return;
    wheel.preventDefault();
  }

  /** @param {KeyboardEvent} press */
  #onKey(press) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.#seek(this.#player.time - this.#span / 20),
      ArrowRight: () => this.#seek(this.#player.time + this.#span / 20),
      Home: () => this.#seek(0),
      End: () => this.#seek(this.#scene.duration),
      " ": () => byId("play").click(),
      "+": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
    };
    if (!(press.key in actions) || press.ctrlKey || press.metaKey || press.altKey) return;
    press.preventDefault();
    actions[press.key]();
  }
}
