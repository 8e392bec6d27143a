/** The page's side of `earmark_bench.browser`. */

import { load } from "../src/browser/index.js";

/**
 * @typedef {object} Plan
 * @property {import("../src/types.js").Backend} backend
 * @property {number} threads
 * @property {number} repeats
 * @property {number} clips
 * @property {{input: string, shapes: number[][]} | null} peer
 */

/** @param {Plan} plan */
export async function measure(plan) {
  const { backend, threads, repeats } = plan;
  const [loadMs, model] = await timed(() => load("model/", { backend, threads }));
  const peer = plan.peer && (await startPeer({ ...plan.peer, backend, threads }));
  const findsEvents = model.manifest.namer || model.heads.some((head) => head.frame);
  const verb = findsEvents ? "label" : model.heads.length ? "classify" : "embed";

  const clips = [];
  for (let index = 0; index < plan.clips; index++) {
    const samples = new Float32Array(await (await fetch(`clips/${index}`)).arrayBuffer());
    const audio = { samples, sampleRate: model.manifest.front_end.sample_rate };
    const rounds = [];
    for (let round = 0; round <= repeats; round++) {
      const [total, result] = await timed(async () => model[verb](audio));
      rounds.push({ call: { total, ...result.timings }, peer: peer && (await timed(() => peer(index)))[0] });
    }
    // The first round opens graphs and warms the compiler.
    clips.push(rounds.slice(1));
  }
  model.close();
  return { loadMs, threads: model.threads, verb, clips };
}

/**
 * The peer gets a worker of its own, as the library does.
 * @param {object} settings
 */
async function startPeer(settings) {
  const worker = new Worker(new URL("./peer.js", import.meta.url), { type: "module" });
  const ask = (/** @type {unknown} */ question) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => (data ? reject(new Error(`the peer failed: ${data}`)) : resolve(undefined));
      worker.postMessage(question);
    });
  await ask(settings);
  return ask;
}

/**
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<[number, T]>}
 */
async function timed(work) {
  const began = performance.now();
  const result = await work();
  return [performance.now() - began, result];
}
