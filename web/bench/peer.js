/** Runs another tool's graph on inputs that are ready. The first message sets it up; later ones name a clip. */

import { importRuntime } from "../src/browser/runtime.js";
import { messageOf } from "../src/errors.js";

/** @type {(clip: number) => Promise<unknown>} */
let run;

/** @param {{input: string, shapes: number[][], backend: import("../src/types.js").Backend, threads: number}} settings */
async function start({ input, shapes, backend, threads }) {
  const { ort, provider } = await importRuntime(backend);
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create("/peer/graph.onnx", { executionProviders: [provider] });
  const inputs = await Promise.all(
    shapes.map(async (shape, clip) => {
      const values = new Float32Array(await (await fetch(`/peer/${clip}`)).arrayBuffer());
      return new ort.Tensor("float32", values, shape);
    }),
  );
  run = (clip) => session.run({ [input]: inputs[clip] });
}

addEventListener("message", ({ data }) => {
  (typeof data === "number" ? run(data) : start(data)).then(
    () => postMessage(null),
    (error) => postMessage(messageOf(error)),
  );
});
