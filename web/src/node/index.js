import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { DeviceError } from "../errors.js";
import { loadModel } from "../model.js";

export * from "../shared.js";

/** @import {Host} from "../model.js" */
/** @import {LoadOptions} from "../types.js" */

/** @type {Host} */
const host = {
  resolve: (place) => (place instanceof URL || /^(https?|file):/i.test(place) ? new URL(place) : pathToFileURL(place)),
  spawn(onReply, onCrash) {
    // Flags such as --input-type would stop the worker from starting.
    const worker = new Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
    worker.on("message", onReply).on("error", onCrash);
    return {
      post: (request, transfer) => worker.postMessage(request, transfer),
      setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
      terminate: () => void worker.terminate(),
    };
  },
};

/**
 * @param {string | URL} place
 * @param {LoadOptions} [options]
 */
export function load(place, options = {}) {
  return loadModel(host, place, options);
}

/** A page that is rendered on a server imports these names there too, and a missing one would stop its module. */
const inBrowsersOnly = (/** @type {string} */ name) => async () => {
  throw new DeviceError(`\`${name}\` works in a browser only`);
};

export const openMicrophone = inBrowsersOnly("openMicrophone");
export const downloads = inBrowsersOnly("downloads");
export const removeDownloads = inBrowsersOnly("removeDownloads");
