/** Whatever a caller has, as a stream of mono blocks at a model's rate. */

import { AudioError } from "../errors.js";
import { round } from "../numbers.js";
import { Mixer } from "./channels.js";
import { Resampler } from "./resample.js";

/** @import {Channel} from "../types.js" */

/**
 * @typedef {object} Reader
 * @property {() => AsyncIterable<{channels: Channel[], sampleRate: number}>} chunks
 * @property {number | null} [statedDuration]
 * @property {string | null} [warning]
 */

const LOWEST_RATE = 4_000;
const HIGHEST_RATE = 768_000;
const MOST_CHANNELS = 64;
// Floats at the scale of 32-bit integers still have a spectrum that float32 can hold.
const LARGEST_SAMPLE = 2 ** 32;
const BLOCK_SAMPLES = 65_536;

/** Iterate once. `samples` counts what was read. */
export class Recording {
  samples = 0;

  /**
   * @param {Reader} reader
   * @param {number} sampleRate
   */
  constructor(reader, sampleRate) {
    this.reader = reader;
    this.sampleRate = sampleRate;
  }

  async *[Symbol.asyncIterator]() {
    /** @type {Part | undefined} */
    let part;
    for await (const { channels, sampleRate } of this.reader.chunks()) {
      if (!channels[0]?.length) continue;
      if (part?.rate !== round(sampleRate) || part.channels !== channels.length) {
        if (part) yield* part.finish().map((block) => this.#counted(block));
        part = new Part(channels.length, sampleRate, this.sampleRate);
      }
      yield this.#counted(part.push(channels.map(toFloats)));
    }
    if (part) yield* part.finish().map((block) => this.#counted(block));
  }

  /** @param {Float32Array} block */
  #counted(block) {
    this.samples += block.length;
    return block;
  }
}

/**
 * @param {Channel[]} channels
 * @param {number} sampleRate
 * @returns {Reader}
 */
export function readArrays(channels, sampleRate) {
  return {
    statedDuration: channels[0].length / sampleRate,
    async *chunks() {
      for (let start = 0; start < channels[0].length; start += BLOCK_SAMPLES) {
        yield { channels: channels.map((channel) => channel.subarray(start, start + BLOCK_SAMPLES)), sampleRate };
      }
    },
  };
}

/** A stretch with one rate and one channel count. Joined files have several. */
class Part {
  /**
   * @param {number} channels
   * @param {number} sampleRate
   * @param {number} targetRate
   */
  constructor(channels, sampleRate, targetRate) {
    if (!(LOWEST_RATE <= sampleRate && sampleRate <= HIGHEST_RATE)) {
      throw new AudioError(`the sample rate is ${sampleRate} Hz; it must be from ${LOWEST_RATE} to ${HIGHEST_RATE}`);
    }
    if (channels > MOST_CHANNELS) throw new AudioError(`it has ${channels} channels; the limit is ${MOST_CHANNELS}`);
    this.channels = channels;
    this.rate = round(sampleRate);
    this.mixer = new Mixer(channels, this.rate);
    this.resampler = new Resampler(this.rate, targetRate);
  }

  /** @param {Float32Array[]} block */
  push(block) {
    return this.resampler.push(this.mixer.push(block));
  }

  finish() {
    return [this.resampler.push(this.mixer.finish()), this.resampler.finish()];
  }
}

/** @param {Channel} channel */
function toFloats(channel) {
  const floats = channel instanceof Float32Array ? channel : new Float32Array(channel);
  if (channel instanceof Int16Array || channel instanceof Int32Array) {
    const scale = 2 ** (1 - 8 * channel.BYTES_PER_ELEMENT);
    for (let at = 0; at < floats.length; at++) floats[at] *= scale;
    return floats;
  }
  for (let at = 0; at < floats.length; at++) {
    if (Math.abs(floats[at]) <= LARGEST_SAMPLE) continue;
    throw new AudioError(
      `the samples contain ${Number.isNaN(floats[at]) ? "NaN" : "infinite or absurdly large values"}`,
    );
  }
  return floats;
}
