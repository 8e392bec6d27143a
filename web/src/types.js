/** @import {Head} from "./engine/manifest.js" */

/** @typedef {"wasm" | "webgpu"} Backend */

/**
 * @typedef {object} LoadOptions
 * @property {Backend | "auto"} [backend] "auto" takes WebGPU for a large model, if it passes the known answer there.
 * @property {number} [threads] WASM threads. A page that is not cross-origin isolated has only one.
 * @property {string[]} [heads] Picks among the bundle's heads.
 * @property {"sigmoid" | "softmax"} [activation] Replaces the heads' own.
 * @property {boolean} [exact] Leaves out every approximation but 8-bit rounding.
 * @property {(bytes: {loaded: number, total: number}) => void} [onProgress] Not called for what is cached.
 * @property {AbortSignal} [signal]
 */

/** @typedef {Float32Array | Float64Array | Int16Array | Int32Array} Channel */

/** @typedef {Channel | Channel[]} Block One channel, or an array of channels. */

/** @typedef {{samples: Block, sampleRate: number}} Samples */

/** @typedef {Blob | URL | string | AudioBuffer | Samples} Audio A string is a URL, or in Node also a path. */

/**
 * @typedef {object} Choices
 * @property {string[]} [only] Labels or families.
 * @property {number} [threshold] Replaces the model's own thresholds.
 * @property {"sigmoid" | "softmax"} [activation] Replaces the heads' own.
 * @property {boolean} [features] Adds the spectrogram that the model read to each progress report.
 */

/** @typedef {Choices & {onProgress?: (progress: Progress) => void, signal?: AbortSignal}} CallOptions */

/**
 * One window has been heard. Times are in seconds.
 * @typedef {object} Progress
 * @property {number} start
 * @property {number} end
 * @property {number | null} duration What the file claims: good for a progress bar, and no more.
 * @property {SoundEvent[]} events Those that ended since the last report.
 * @property {number} power The mean square of the window's samples.
 * @property {Float32Array} [features] [frames, bands]
 */

/**
 * @typedef {object} Score
 * @property {string} label
 * @property {number} score
 * @property {string} family
 * @property {string} [description]
 */

/**
 * @typedef {object} SoundEvent
 * @property {number} start In seconds.
 * @property {number} end
 * @property {string} label
 * @property {string} family
 * @property {number} score The event's highest.
 * @property {Score[]} [top] The best labels, where a classifier named the span.
 * @property {string} [reason] Why the span is no event.
 */

/** @typedef {{features: number, graph: number, scoring: number}} Timings Milliseconds spent in the worker. */

/** @typedef {{duration: number, warning: string | null, timings: Timings}} Result */

/** @typedef {Result & {events: SoundEvent[], dropped: SoundEvent[]}} Timeline Events in order of their start. */

/** @typedef {Result & {scores: Score[], top: (count?: number) => Score[]}} Classification Best first. */

/** @typedef {Result & {embedding: Float32Array}} Embedding */

/** @typedef {{head: Head, frameSeconds: number, scores: Float32Array}} Curves A head's scores, as [frames, labels]. */

/** @typedef {Record<string, Float32Array>} Outputs "embedding", "side" if there is one, and each head's logits. */

/** @typedef {{start: number, length: number, outputs: Outputs}} Heard What the graphs gave for one window. */

/** @typedef {{file: Blob | string} | {channels: Channel[], sampleRate: number}} Source Audio, as the worker takes it. */

/** @typedef {{id: string, source: Source, windows: Heard[]}} Memory */

/** @typedef {Timeline & {memory: Memory}} Analysis A timeline that can be passed in place of its audio. */

export {};
