/** Choose a back end for a bundle, fetch what it needs there, and start it. */

import { DeviceError } from "../errors.js";
import { fileOf, neededFiles, openBundle, stages } from "./bundle.js";
import { download, sizeOf } from "./downloads.js";
import { WEIGHTS } from "./manifest.js";
import { Network } from "./network.js";
import { Pipeline } from "./pipeline.js";

/** @import {Backend, LoadOptions} from "../types.js" */
/** @import {Bundle} from "./bundle.js" */
/** @import {Store, Wanted} from "./downloads.js" */
/** @import {Runtime} from "./network.js" */

/**
 * What differs between a browser's worker and Node's.
 * @typedef {object} Platform
 * @property {Store} store
 * @property {(place: Blob | string) => Promise<Blob>} openFile
 * @property {() => Promise<"hardware" | "software" | null>} findGpu
 * @property {(backend: Backend) => Promise<Runtime & {binary?: Wanted}>} importRuntime
 * @property {number} cores 1 where threads cannot be had.
 * @property {() => Promise<unknown>} nextTask
 */

// Below this, WebGPU's larger runtime and its cost for each operator outweigh its speed.
const SMALL_WEIGHTS_BYTES = 20_000_000;
const MOST_DEFAULT_THREADS = 4;
const PROGRESS_INTERVAL_MS = 50;

/**
 * @param {Platform} platform
 * @param {string} url
 * @param {LoadOptions} options
 * @param {(progress: {loaded: number, total: number}) => void} onProgress
 */
export async function loadPipeline(platform, url, options, onProgress) {
  const { store } = platform;
  const { exact = false } = options;
  const bundle = await openBundle(store, url);
  const backend = await chooseBackend(platform, bundle, options.backend ?? "auto");
  const { binary, ...runtime } = await platform.importRuntime(backend);

  const files = [...stages(bundle).flatMap((stage) => neededFiles(stage, backend, exact)), ...(binary ? [binary] : [])];
  let reported = -Infinity;
  const contents = await download(store, files, (progress) => {
    if (progress.loaded < progress.total && performance.now() - reported < PROGRESS_INTERVAL_MS) return;
    reported = performance.now();
    onProgress(progress);
  });
  const bytesAt = new Map(files.map((file, index) => [file.url, contents[index]]));

  const threads = platform.cores > 1 ? (options.threads ?? Math.min(platform.cores, MOST_DEFAULT_THREADS)) : 1;
  Object.assign(runtime.ort.env.wasm, { numThreads: threads, wasmBinary: binary && bytesAt.get(binary.url) });
  const networks = stages(bundle).map(
    (stage) => new Network(runtime, stage.manifest, (name) => bytesAt.get(fileOf(stage, name).url), exact),
  );
  /** @type {(index: number) => Pipeline} */
  const chain = (index) => new Pipeline(networks[index], networks[index + 1] ? chain(index + 1) : null, options);
  const pipeline = chain(0);

  const check = async () => {
    for (const [index, stage] of stages(bundle).entries()) {
      const name = stage.manifest.known_answer;
      if (!name) throw new DeviceError(`${stage.manifest.name} has no known answer to check ${backend} by`);
      const [answer] = await download(store, [fileOf(stage, name)], () => {});
      await networks[index].check(JSON.parse(new TextDecoder().decode(answer)));
    }
  };
  for (const network of networks) await network.prepare();
  // WASM gives the same sums on every device, and its runtime is pinned. A GPU's driver is neither.
  if (backend === "webgpu") await check();
  return { pipeline, check, backend, threads };
}

/**
 * @param {Platform} platform
 * @param {Bundle} bundle
 * @param {Backend | "auto"} asked
 * @returns {Promise<Backend>}
 */
async function chooseBackend({ findGpu, store }, bundle, asked) {
  if (asked === "wasm") return asked;
  const gpu = await findGpu();
  if (asked === "webgpu") {
    if (!gpu) throw new DeviceError('WebGPU is not available here: use the back end "wasm"');
    return asked;
  }
  if (gpu !== "hardware" || !bundle.manifest.files[WEIGHTS] || !bundle.manifest.known_answer) return "wasm";
  return (await sizeOf(store, fileOf(bundle, WEIGHTS))) < SMALL_WEIGHTS_BYTES ? "wasm" : "webgpu";
}
