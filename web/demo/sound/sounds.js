/** The bundled sounds, and mixing one into another. */

import { fetchBlob } from "../../src/engine/downloads.js";
import { dot } from "../../src/numbers.js";
import { noise, pluckedNotes, SYNTH_RATE, sweep, tone } from "./synth.js";
import { WavWriter } from "./wav.js";

/** @import {Model} from "../../src/model.js" */
/** @typedef {{name: string, open: () => Promise<Blob>}} Sound */

export const SWEEP = "Siren sweep";
export const LONGEST_MIX_SECONDS = 300;
const PAUSE_SECONDS = 0.25;
const QUIETEST_LEVEL = 0.01;

/**
 * @param {{name: string, url: string}[]} recorded
 * @returns {Sound[]}
 */
export function bundledSounds(recorded) {
  const synthesised = { Tone: tone, [SWEEP]: sweep, Noise: noise, "Plucked notes": pluckedNotes };
  return [
    ...recorded.map(({ name, url }) => openedOnce(name, () => fetchBlob(url))),
    ...Object.entries(synthesised).map(([name, make]) =>
      openedOnce(name, async () => new WavWriter(SYNTH_RATE).add(make()).finish()),
    ),
  ];
}

/**
 * The player plays on for as long as it is given the same file.
 * @param {string} name
 * @param {() => Promise<Blob>} open
 * @returns {Sound}
 */
function openedOnce(name, open) {
  /** @type {Blob | undefined} */
  let file;
  return { name, open: async () => (file ??= await open()) };
}

/**
 * The second sound repeats for as long as the first lasts. At 0 dB they are equally loud.
 * @param {Model} model Decodes them.
 * @param {Blob[]} files
 * @param {number} decibels
 * @param {AbortSignal} signal
 */
export async function mix(model, files, decibels, signal) {
  const decoded = await Promise.all(files.map((file) => model.decode(file, { seconds: LONGEST_MIX_SECONDS, signal })));
  const [{ samples: first, sampleRate }, { samples: second }] = decoded;
  const gain = (10 ** (decibels / 20) * level(first)) / level(second);
  const period = second.length + PAUSE_SECONDS * sampleRate;
  const sum = new Float32Array(Math.max(first.length, second.length));
  sum.set(first);
  let peak = 1;
  for (let at = 0; at < sum.length; at++) {
    if (at % period < second.length) sum[at] += gain * second[at % period];
    peak = Math.max(peak, Math.abs(sum[at]));
  }
  for (let at = 0; at < sum.length; at++) sum[at] /= peak;
  return { file: new WavWriter(sampleRate).add(sum).finish(), cut: first.length >= LONGEST_MIX_SECONDS * sampleRate };
}

/** @param {Float32Array} samples */
function level(samples) {
  return Math.max(Math.sqrt(dot(samples, samples) / samples.length), QUIETEST_LEVEL);
}
