import { concatenate, dot } from "../../src/numbers.js";
import { WavWriter } from "./wav.js";

/** @import {Microphone} from "../../src/browser/microphone.js" */

const RECENT_SECONDS = 12;
// A WAV file's sizes have 32 bits.
const MOST_SAMPLES = 2 ** 31 - 2 ** 20;

/** One stretch of the microphone: all of it as a file, and its last seconds as samples. */
export class Take {
  /** The root mean square of the latest block. */
  level = 0;
  over = false;
  /** @type {Float32Array[]} */
  #recent = [];

  /** @param {Microphone} microphone */
  constructor(microphone) {
    this.microphone = microphone;
    this.sampleRate = microphone.sampleRate;
    this.wav = new WavWriter(this.sampleRate);
  }

  get seconds() {
    return this.wav.length / this.sampleRate;
  }

  /**
   * Ends when the microphone is closed.
   * @param {(block: Float32Array) => void} onBlock
   */
  async record(onBlock) {
    for await (const block of this.microphone) {
      this.wav.add(block);
      if (this.#recent.push(block) * block.length > RECENT_SECONDS * this.sampleRate) this.#recent.shift();
      this.level = Math.sqrt(dot(block, block) / block.length);
      onBlock(block);
      if (this.wav.length > MOST_SAMPLES) break;
    }
    this.over = true;
    return this.wav.finish();
  }

  /** @param {number} start In seconds; no more than a few ago. */
  since(start) {
    const samples = concatenate(this.#recent).slice(Math.round(start * this.sampleRate) - this.wav.length);
    return { samples, sampleRate: this.sampleRate };
  }
}
