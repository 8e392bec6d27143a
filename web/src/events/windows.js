/** Cut a stream of blocks into overlapping windows. */

import { concatenate } from "../numbers.js";

/** @import {Windowing} from "../engine/manifest.js" */
/** @typedef {{start: number, samples: Float32Array}} Window */

/**
 * Full windows as soon as they are there, then a short one if any sample is still unheard.
 * @param {AsyncIterable<Float32Array> | Iterable<Float32Array>} blocks
 * @param {Windowing} windowing
 * @returns {AsyncGenerator<Window>}
 */
export async function* cutWindows(blocks, { length, hop }) {
  /** @type {Float32Array[]} */
  let held = [];
  let start = 0;
  let count = 0;
  for await (const block of blocks) {
    held.push(block);
    count += block.length;
    if (count < length) continue;
    let samples = concatenate(held);
    for (; samples.length >= length; start += hop) {
      yield { start, samples: samples.subarray(0, length) };
      samples = samples.subarray(hop);
    }
    [held, count] = [[samples], samples.length];
  }
  if (count > (start ? length - hop : 0)) yield { start, samples: concatenate(held) };
}

/**
 * @param {Float32Array} samples
 * @param {Windowing} windowing
 */
export function padWindow(samples, { minimum, multiple }) {
  const length = Math.ceil(Math.max(samples.length, minimum) / multiple) * multiple;
  return length === samples.length ? samples : concatenate([samples, new Float32Array(length - samples.length)]);
}
