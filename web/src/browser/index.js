import { folderOf } from "../engine/manifest.js";
import { DownloadError } from "../errors.js";
import { loadModel } from "../model.js";
import { forget } from "./store.js";

export * from "../shared.js";
export { openMicrophone } from "./microphone.js";
export { downloads } from "./store.js";

/** @import {Host} from "../model.js" */
/** @import {LoadOptions} from "../types.js" */

// Web Audio decodes a file all at once, so only small ones may go that way.
const LARGEST_WHOLE_FILE_BYTES = 50_000_000;

/** @type {Host} */
const host = {
  resolve: (place) => new URL(place, globalThis.document?.baseURI ?? location.href),
  spawn(onReply, onCrash) {
    const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => onReply(data);
    worker.onerror = ({ message }) => {
      onCrash(new DownloadError(`the worker did not run: ${message ?? "check the connection and try again"}`));
    };
    return { post: (request, transfer) => worker.postMessage(request, transfer), terminate: () => worker.terminate() };
  },
  async decodeWhole(file, sampleRate) {
    if (file.size > LARGEST_WHOLE_FILE_BYTES || !globalThis.OfflineAudioContext) return undefined;
    return new OfflineAudioContext(1, 1, sampleRate).decodeAudioData(await file.arrayBuffer()).catch(() => undefined);
  },
};

/**
 * Open a bundle in a worker of its own.
 * @param {string | URL} url Of the bundle's folder. In Node, a path will do.
 * @param {LoadOptions} [options]
 */
export function load(url, options = {}) {
  return loadModel(host, url, options);
}

/**
 * Remove one bundle's files from this device or, without an address, all that was downloaded.
 * @param {string | URL} [url] As `load` takes it.
 */
export function removeDownloads(url) {
  return forget(url ? folderOf(host.resolve(url)) : "");
}
