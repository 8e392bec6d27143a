/** How the model runs here, and the benchmark. */

import { byId, make } from "../dom.js";
import { elapsed, realTime } from "../format.js";
import { pluckedNotes, SYNTH_RATE } from "../sound/synth.js";

/** @import {Model} from "../../src/model.js" */

const CLIP_SECONDS = [2, 10, 60];
const MOST_RUNS = 9;
const MS_A_CLIP = 2500;
const SLOWEST_CLIP_MS = 20_000;

/** @param {Model} model */
export function showDevice({ backend, threads }) {
  byId("backend").textContent = backend === "wasm" ? "WASM" : "WebGPU";
  byId("threads").textContent = String(threads);
  byId("benchmark-table").hidden = true;
  const later = !crossOriginIsolated && navigator.hardwareConcurrency > 1 && navigator.serviceWorker;
  byId("device-note").textContent = later ? "Reload the page to use more threads." : "";
}

/** @param {{labellingMs: number, duration: number}} scene */
export function showTiming({ labellingMs, duration }) {
  byId("time-to-label").textContent = labellingMs ? elapsed(labellingMs) : "–";
  byId("speed").textContent = labellingMs ? realTime((1000 * duration) / labellingMs) : "–";
}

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
    const times = [];
    for (
      const began = performance.now();
      times.length < MOST_RUNS && (times.length < 3 || performance.now() - began < MS_A_CLIP);
    ) {
      const start = performance.now();
      await model.label({ samples, sampleRate: SYNTH_RATE });
      times.push(performance.now() - start);
    }
    const median = times.sort((a, b) => a - b)[times.length >> 1];
    msASecond = median / seconds;
    rows.append(
      make(
        "tr",
        {},
        ...[`${seconds} s`, elapsed(median), realTime(1000 / msASecond)].map((text) => make("td", {}, text)),
      ),
    );
  }
  note.textContent = "";
  if (!model.manifest.known_answer) return;
  await model.check();
  note.textContent = "The model gives its known answer on this device.";
}
