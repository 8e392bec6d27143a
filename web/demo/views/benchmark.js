/** Time the model on clips of several lengths, and check its known answer. */

import { byId, make } from "../dom.js";
import { elapsed, realTime } from "../format.js";
import { pluckedNotes, SYNTH_RATE } from "../sound/synth.js";

/** @import {Model} from "../../src/model.js" */

const CLIP_SECONDS = [2, 10, 60];
const FEWEST_RUNS = 3;
const MOST_RUNS = 9;
const MS_A_CLIP = 2500;
const SLOWEST_CLIP_MS = 20_000;

/** @param {Model} model */
export async function benchmark(model) {
  const [note, rows, notes] = [byId("device-note"), byId("benchmark-rows"), pluckedNotes()];
  rows.replaceChildren();
  byId("benchmark-table").hidden = false;
  let msASecond = 0;
  for (const seconds of CLIP_SECONDS) {
    if (seconds * msASecond > SLOWEST_CLIP_MS) break;
    note.textContent = `Timing ${seconds} s of sound…`;
    const samples = new Float32Array(seconds * SYNTH_RATE).map((_, at) => notes[at % notes.length]);
    const ms = await medianMs(() => model.label({ samples, sampleRate: SYNTH_RATE }));
    msASecond = ms / seconds;
    const cells = [`${seconds} s`, elapsed(ms), realTime(1000 / msASecond)];
    rows.append(make("tr", {}, ...cells.map((text) => make("td", {}, text))));
  }
  note.textContent = "";
  if (!model.manifest.known_answer) return;
  await model.check();
  note.textContent = "The model gives its known answer on this device.";
}

/** @param {() => Promise<unknown>} work */
async function medianMs(work) {
  const times = [];
  const deadline = performance.now() + MS_A_CLIP;
  while (times.length < FEWEST_RUNS || (times.length < MOST_RUNS && performance.now() < deadline)) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}
