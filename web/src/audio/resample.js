import { concatenate, round } from "../numbers.js";

// The filter of FFmpeg's resampler, which the Python runtime uses: the same file should give the same scores.
const TAPS_AT_FULL_BAND = 32;
const CUTOFF = 0.97;
const KAISER_BETA = 9;
const MOST_PHASES = 1024;

/** A polyphase windowed-sinc resampler for a stream of mono blocks. */
export class Resampler {
  #taken = 0;
  #given = 0;
  /** The place in the input of the first held sample. */
  #offset;
  #held;

  /**
   * @param {number} from
   * @param {number} to
   */
  constructor(from, to) {
    this.from = from;
    this.to = to;
    const band = Math.min((CUTOFF * to) / from, 1);
    this.taps = 2 * Math.ceil(TAPS_AT_FULL_BAND / band / 2);
    this.phases = Math.min(to / greatestDivisor(from, to), MOST_PHASES);
    this.filters = filterBank(this.taps, this.phases, band);
    this.#offset = 1 - this.taps / 2;
    this.#held = new Float32Array(-this.#offset);
  }

  /** @param {Float32Array} block */
  push(block) {
    if (this.from === this.to) return block;
    this.#taken += block.length;
    return this.#filter(block, Math.ceil(((this.#taken - this.taps / 2) * this.to) / this.from));
  }

  finish() {
    const total = this.#taken && Math.max(round((this.#taken * this.to) / this.from), 1);
    return this.#filter(new Float32Array(this.taps), total);
  }

  /**
   * @param {Float32Array} block
   * @param {number} total How many samples are to have been given after it.
   */
  #filter(block, total) {
    const { from, to, taps, phases, filters } = this;
    const input = concatenate([this.#held, block]);
    const output = new Float32Array(Math.max(total - this.#given, 0));
    let first = Math.floor((this.#given * from) / to) + 1 - taps / 2 - this.#offset;
    let remainder = (this.#given * from) % to;
    for (let at = 0; at < output.length; at++) {
      const filter = Math.floor((remainder * phases) / to) * taps;
      let even = 0;
      let odd = 0;
      for (let tap = 0; tap < taps; tap += 2) {
        even += input[first + tap] * filters[filter + tap];
        odd += input[first + tap + 1] * filters[filter + tap + 1];
      }
      output[at] = even + odd;
      remainder += from;
      first += Math.floor(remainder / to);
      remainder %= to;
    }
    this.#given += output.length;
    this.#offset += first;
    this.#held = input.subarray(first);
    return output;
  }
}

/**
 * @param {number} taps
 * @param {number} phases
 * @param {number} band The share of the input's band that passes.
 */
function filterBank(taps, phases, band) {
  const filters = new Float32Array(taps * phases);
  for (let phase = 0; phase < phases; phase++) {
    const filter = Array.from({ length: taps }, (_, tap) => {
      const distance = tap + 1 - taps / 2 - phase / phases;
      const angle = Math.PI * band * distance;
      const taper = besselI0(KAISER_BETA * Math.sqrt(Math.max(1 - ((2 * distance) / taps) ** 2, 0)));
      return (angle ? Math.sin(angle) / angle : 1) * taper;
    });
    const gain = filter.reduce((sum, value) => sum + value);
    filters.set(
      filter.map((value) => value / gain),
      phase * taps,
    );
  }
  return filters;
}

/** @param {number} x */
function besselI0(x) {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10 * sum; k++) {
    term *= (x / (2 * k)) ** 2;
    sum += term;
  }
  return sum;
}

/** @type {(a: number, b: number) => number} */
const greatestDivisor = (a, b) => (b ? greatestDivisor(b, a % b) : a);
