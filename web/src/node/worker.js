import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parentPort } from "node:worker_threads";
import { fetchBlob } from "../engine/downloads.js";
import { serve } from "../engine/serve.js";
import { AudioError } from "../errors.js";
import { openLocal, store } from "./store.js";

// Node has no codecs of its own. Where this package is installed, it lends FFmpeg's.
const CODECS = "@mediabunny/server";
/** @type {Promise<void> | undefined} */
let codecsRegistered;

const handle = serve(
  {
    store,
    importRuntime: async () => ({ ort: await import("onnxruntime-web"), provider: { name: "wasm" } }),
    cores: availableParallelism(),
    async openFile(place) {
      codecsRegistered ??= import(CODECS).then(
        (codecs) => codecs.registerMediabunnyServer(),
        () => {},
      );
      await codecsRegistered;
      if (typeof place !== "string") return place;
      const file = place.startsWith("file:") ? await openLocal(place) : await fetchBlob(place);
      if (!file) throw new AudioError(`there is no file ${fileURLToPath(place)}`);
      return file;
    },
    findGpu: async () => null,
    nextTask: setImmediate,
  },
  (reply) => parentPort?.postMessage(reply),
);
parentPort?.on("message", handle);
