/** The two builds of onnxruntime-web. Bundlers find their files by these very expressions. */

import { DownloadError } from "../errors.js";

/** @import {Backend} from "../types.js" */

const FEWEST_SUBGROUP_LANES = 16;

// The package's default import is left alone: it runs away with memory on Safari, and lacks 8-bit MatMulNBits.
export const BUILDS = {
  wasm: {
    api: () => import("onnxruntime-web/wasm"),
    glue: new URL("onnxruntime-web/ort-wasm-simd-threaded.mjs", import.meta.url),
    binary: new URL("onnxruntime-web/ort-wasm-simd-threaded.wasm", import.meta.url),
    sha256: "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
  },
  webgpu: {
    api: () => import("onnxruntime-web/webgpu"),
    glue: new URL("onnxruntime-web/ort-wasm-simd-threaded.asyncify.mjs", import.meta.url),
    binary: new URL("onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm", import.meta.url),
    sha256: "ca319e9539cd0f1e291cf56074760121eaf39650f5dbf84b6e52c07f4b2944ec",
  },
};

/** @param {Backend} backend */
export async function importRuntime(backend) {
  const { api, glue, binary, sha256 } = BUILDS[backend];
  const ort = await api().catch(() => {
    throw new DownloadError("onnxruntime-web could not be fetched: check the connection and try again");
  });
  ort.env.wasm.wasmPaths = { mjs: glue.href, wasm: binary.href };
  const provider = { name: backend, ...(backend === "webgpu" && (await gpuOptions())) };
  return { ort, provider, binary: { url: binary.href, sha256 } };
}

/**
 * For bundles whose GPU graph has onnxruntime's fused attention. That is wrong where subgroups are narrow, at times by
 * too little for the known answer to show, and right on a device that was not asked for them.
 */
async function gpuOptions() {
  const adapter = await navigator.gpu.requestAdapter();
  const narrow = (adapter?.info?.subgroupMinSize ?? Infinity) < FEWEST_SUBGROUP_LANES;
  return narrow ? { device: await adapter?.requestDevice() } : {};
}
