/** How the model runs here. */

import { byId } from "../dom.js";
import { elapsed, realTime } from "../format.js";

/** @import {Model} from "../../src/model.js" */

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
