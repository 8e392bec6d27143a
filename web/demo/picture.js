import { clamp } from "./format.js";

/** @import {FrontEnd} from "../src/engine/manifest.js" */
/** @import {Progress} from "../src/types.js" */

// Past this, every other column is dropped, so that memory stays flat in the sound's length.
const MOST_COLUMNS = 2 ** 18;
const MOST_COLUMNS_A_PIXEL = 3;
const RANGE_DB = 72;
const QUIETEST_PEAK_DB = -25;
const STOPS = [
  [11, 9, 20],
  [36, 18, 72],
  [88, 24, 118],
  [152, 44, 126],
  [214, 68, 104],
  [249, 124, 92],
  [254, 190, 132],
  [253, 250, 205],
];

const PALETTE = Array.from({ length: RANGE_DB + 1 }, (_, step) => {
  const place = (step / RANGE_DB) ** 1.35 * (STOPS.length - 1);
  const below = Math.min(Math.floor(place), STOPS.length - 2);
  return [...STOPS[below].map((low, channel) => low + (STOPS[below + 1][channel] - low) * (place - below)), 255];
});

/** A whole sound's spectrogram in whole decibels, pieced together from the features of its windows. */
export class Picture {
  columns = 0;
  peak = QUIETEST_PEAK_DB;
  decibels = new Int8Array();
  #framesAColumn = 1;

  /** @param {FrontEnd} frontEnd */
  constructor(frontEnd) {
    this.frontEnd = frontEnd;
    this.frameSeconds = frontEnd.frame_hop / frontEnd.sample_rate;
  }

  /**
   * @param {FrontEnd} frontEnd
   * @param {{base64: string, step: number}} drawn Every `step`th frame.
   */
  static ready(frontEnd, { base64, step }) {
    const picture = new Picture(frontEnd);
    picture.decibels = Int8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    picture.columns = picture.decibels.length / frontEnd.bands;
    picture.peak = picture.decibels.reduce((highest, value) => Math.max(highest, value));
    picture.#framesAColumn = step;
    return picture;
  }

  /** @param {Pick<Progress, "start" | "end" | "power" | "features">} window */
  add({ start, end, power, features }) {
    if (!features) return;
    const { bands, scale, offset, max_gain_db, pad_value } = this.frontEnd;
    const real = features.length / bands - (typeof pad_value === "number" ? 1 : 0);
    const frames = Math.min(real, Math.ceil((end - start) / this.frameSeconds));
    const gain = typeof max_gain_db === "number" ? this.#gainToUndo(features.subarray(0, frames * bands), power) : 0;
    const first = Math.round(start / this.frameSeconds);
    this.#makeRoom(first + frames);
    const step = this.#framesAColumn;
    for (let column = Math.ceil(first / step); column * step < first + frames; column++) {
      const from = (column * step - first) * bands;
      for (let band = 0; band < bands; band++) {
        const level = clamp(Math.round((features[from + band] - offset) / scale + gain), -128, 127);
        this.decibels[column * bands + band] = level;
        if (level > this.peak) this.peak = level;
      }
      this.columns = Math.max(this.columns, column + 1);
    }
  }

  /**
   * One row for each band, low pitches at the bottom. Where nothing has been heard it is clear.
   * @param {number} start In seconds.
   * @param {number} span In seconds.
   * @param {number} mostPixels
   */
  paint(start, span, mostPixels) {
    const { bands } = this.frontEnd;
    const columnSeconds = this.frameSeconds * this.#framesAColumn;
    const width = clamp(Math.round(span / columnSeconds), 1, Math.round(mostPixels));
    const columnsAPixel = span / columnSeconds / width;
    const picks = clamp(Math.round(columnsAPixel), 1, MOST_COLUMNS_A_PIXEL);
    const image = new ImageData(width, bands);
    for (let x = 0; x < width; x++) {
      const column = Math.floor(start / columnSeconds + x * columnsAPixel + 1e-6);
      if (column >= this.columns) break;
      for (let band = 0; band < bands; band++) {
        let level = -128;
        for (let pick = 0; pick < picks; pick++) {
          const picked = Math.min(column + Math.floor((pick * columnsAPixel) / picks), this.columns - 1);
          level = Math.max(level, this.decibels[picked * bands + band]);
        }
        const colour = PALETTE[clamp(level - this.peak + RANGE_DB, 0, RANGE_DB)];
        const at = 4 * ((bands - 1 - band) * width + x);
        for (let channel = 0; channel < 4; channel++) image.data[at + channel] = colour[channel];
      }
    }
    const canvas = new OffscreenCanvas(width, bands);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  /**
   * How far up the picture a pitch lies, from 0 to 1.
   * @param {number} hertz
   */
  heightOf(hertz) {
    const { mel_scale, low_hz, high_hz } = this.frontEnd;
    const slaney = (/** @type {number} */ hz) =>
      hz < 1000 ? hz * 0.015 : 15 + (27 * Math.log(hz / 1000)) / Math.log(6.4);
    const mel = mel_scale === "kaldi" ? (/** @type {number} */ hz) => Math.log1p(hz / 700) : slaney;
    return (mel(hertz) - mel(low_hz)) / (mel(high_hz) - mel(low_hz));
  }

  /**
   * A front end that levels each window would leave seams, so the window gets its true power back.
   * @param {Float32Array} features
   * @param {number} power
   */
  #gainToUndo(features, power) {
    const { bands, scale, offset } = this.frontEnd;
    const toExponent = Math.LN10 / 10 / scale;
    let sum = 0;
    for (let at = 0; at < features.length; at++) sum += Math.exp((features[at] - offset) * toExponent);
    return 10 * Math.log10((1000 * power * features.length) / bands / sum + 1e-30);
  }

  /** @param {number} frames */
  #makeRoom(frames) {
    const { bands } = this.frontEnd;
    while (frames / this.#framesAColumn > MOST_COLUMNS) {
      this.columns = Math.ceil(this.columns / 2);
      this.#framesAColumn *= 2;
      for (let column = 1; column < this.columns; column++) {
        this.decibels.copyWithin(column * bands, 2 * column * bands, (2 * column + 1) * bands);
      }
      this.decibels.fill(-128, this.columns * bands);
    }
    const needed = Math.ceil(frames / this.#framesAColumn) * bands;
    if (needed <= this.decibels.length) return;
    const larger = new Int8Array(Math.min(2 * needed, MOST_COLUMNS * bands)).fill(-128);
    larger.set(this.decibels);
    this.decibels = larger;
  }
}
