/** A loaded model, as its caller sees it. The work is done in a worker. */

import { Connection } from "./connection.js";
import { folderOf } from "./engine/manifest.js";
import { AudioError, DeviceError, FormatError, OptionError } from "./errors.js";

/** @import {Spawn} from "./connection.js" */
/** @import {Head, Manifest} from "./engine/manifest.js" */
/** @import * as T from "./types.js" */

/**
 * What differs between a page and a Node program.
 * @typedef {object} Host
 * @property {Spawn} spawn
 * @property {(place: string | URL) => URL} resolve
 * @property {(file: Blob, sampleRate: number) => Promise<AudioBuffer | undefined>} [decodeWhole] For other formats.
 */

const MOST_THREADS = 64;

/**
 * @param {Host} host
 * @param {string | URL} place
 * @param {T.LoadOptions} options
 * @returns {Promise<Model>}
 */
export async function loadModel(host, place, options) {
  const { backend = "auto", threads, heads, activation, exact } = given(options);
  if (!(typeof place === "string" || place instanceof URL))
    throw new OptionError("`load` needs the address of a bundle");
  if (!["auto", "wasm", "webgpu"].includes(backend)) {
    throw new OptionError(`there is no back end "${backend}"; choose auto, wasm or webgpu`);
  }
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= MOST_THREADS)) {
    throw new OptionError(`threads must be from 1 to ${MOST_THREADS}, not ${threads}`);
  }
  const url = folderOf(host.resolve(place));
  const connection = new Connection(host.spawn);
  try {
    const question = { url, options: { backend, threads, heads, activation, exact } };
    return new Model(host, connection, await connection.call("load", question, options));
  } catch (error) {
    connection.close();
    if (backend !== "auto" || !(error instanceof DeviceError)) throw error;
    return loadModel(host, place, { ...options, backend: "wasm" });
  }
}

/** Made by `load`. Calls may overlap. */
export class Model {
  #host;
  #connection;
  /** @type {WeakSet<T.Memory>} */
  #memories = new WeakSet();

  /**
   * @param {Host} host
   * @param {Connection} connection
   * @param {{manifest: Manifest, heads: Head[], backend: T.Backend, threads: number}} loaded
   */
  constructor(host, connection, { manifest, heads, backend, threads }) {
    this.#host = host;
    this.#connection = connection;
    this.manifest = manifest;
    /** The heads whose labels the results carry. */
    this.heads = heads;
    this.labels = heads.flatMap((head) => head.labels.filter((_, index) => !head.masked.includes(index)));
    this.backend = backend;
    this.threads = threads;
  }

  /**
   * What was heard, and when.
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Timeline>}
   */
  async label(audio, options = {}) {
    return (await this.#ask("label", audio, options)).result;
  }

  /**
   * Each label's score for the whole clip.
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Classification>}
   */
  async classify(audio, options = {}) {
    const { result } = await this.#ask("classify", audio, options);
    return Object.defineProperty(result, "top", { value: (count = 5) => result.scores.slice(0, count) });
  }

  /**
   * One vector for the whole clip: the mean over its windows.
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Embedding>}
   */
  async embed(audio, options = {}) {
    return (await this.#ask("embed", audio, options)).result;
  }

  /**
   * The scores through time that events are cut from.
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Curves[]>}
   */
  async curves(audio, options = {}) {
    return (await this.#ask("curves", audio, options)).result.curves;
  }

  /**
   * The mono samples that the model would hear, all in memory.
   * @param {T.Audio | T.Analysis} audio
   * @param {{seconds?: number, signal?: AbortSignal}} [options] `seconds` leaves out what comes later.
   * @returns {Promise<{samples: Float32Array, sampleRate: number}>}
   */
  async decode(audio, options = {}) {
    if (!((options.seconds ?? 0) >= 0)) throw new OptionError(`seconds must be 0 or more, not ${options.seconds}`);
    const { samples } = (await this.#ask("decode", audio, options)).result;
    return { samples, sampleRate: this.manifest.front_end.sample_rate };
  }

  /**
   * `label`, keeping what the graphs gave: the other verbs take the result in place of audio, and need not run them.
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} [options]
   * @returns {Promise<T.Analysis>}
   */
  async analyse(audio, options = {}) {
    const id = crypto.randomUUID();
    const { result, source } = await this.#ask("analyse", audio, options, id);
    const { kept, ...timeline } = result;
    const memory = { id, source, windows: kept };
    this.#memories.add(memory);
    return { ...timeline, memory };
  }

  /**
   * The events of `label`, each as soon as it has ended.
   * @param {AsyncIterable<T.Block> | Iterable<T.Block>} blocks
   * @param {number} sampleRate
   * @param {T.CallOptions} [options]
   * @returns {AsyncGenerator<T.SoundEvent, void>}
   */
  async *stream(blocks, sampleRate, options = {}) {
    const copies = (async function* () {
      // The caller may reuse its buffer, and a view would take all of its buffer to the worker.
      for await (const block of blocks) yield channelsOf(block).map((channel) => channel.slice());
    })();
    const nextBlock = async () => (await copies.next()).value ?? null;
    try {
      yield* this.#connection.converse("stream", question({ live: true, sampleRate }, options), options, nextBlock);
    } finally {
      // Not awaited: a source that has fallen silent would never answer.
      copies.return().catch(() => {});
    }
  }

  /** Throws a DeviceError unless the model gives its bundle's known answer here. `load` does this for WebGPU. */
  async check() {
    await this.#connection.call("check", null, {});
  }

  /** Ends the worker and frees its memory. */
  close() {
    this.#connection.close();
  }

  /**
   * @param {string} verb
   * @param {T.Audio | T.Analysis} audio
   * @param {T.CallOptions} options
   * @param {string} [analysis]
   * @returns {Promise<{result: any, source: T.Source}>}
   */
  async #ask(verb, audio, options, analysis) {
    if (typeof audio === "object" && audio && "memory" in audio) {
      if (!this.#memories.has(audio.memory)) throw new OptionError("that analysis was made by another model");
      const { id, source, windows } = audio.memory;
      const needed = this.manifest.namer || verb === "decode" ? source : { file: new Blob([]) };
      const result = await this.#connection.call(
        verb,
        { ...question(needed, options), analysis: id, known: windows },
        options,
      );
      return { result: { ...result, duration: audio.duration, warning: audio.warning }, source };
    }
    const source = this.#sourceOf(audio);
    try {
      return { result: await this.#connection.call(verb, { ...question(source, options), analysis }, options), source };
    } catch (error) {
      const other = error instanceof FormatError && audio instanceof Blob;
      const decoded = other && (await this.#host.decodeWhole?.(audio, this.manifest.front_end.sample_rate));
      if (!decoded) throw error;
      return this.#ask(verb, decoded, options, analysis);
    }
  }

  /**
   * @param {T.Audio} audio
   * @returns {T.Source}
   */
  #sourceOf(audio) {
    if (audio instanceof Blob) return { file: audio };
    if (typeof audio === "string" || audio instanceof URL) return { file: this.#host.resolve(audio).href };
    if (typeof audio?.sampleRate !== "number") {
      throw new AudioError("expected a Blob, a URL, an AudioBuffer or { samples, sampleRate }");
    }
    const block =
      "getChannelData" in audio
        ? Array.from({ length: audio.numberOfChannels }, (_, index) => audio.getChannelData(index))
        : audio.samples;
    const channels = channelsOf(block).map((each) => (each.byteLength < each.buffer.byteLength ? each.slice() : each));
    return { channels, sampleRate: audio.sampleRate };
  }
}

/**
 * @param {T.Source | {live: true, sampleRate: number}} source
 * @param {T.CallOptions & {seconds?: number}} options
 */
function question(source, { only, threshold, activation, features, seconds, onProgress }) {
  return { source, choices: given({ only, threshold, activation, features, seconds }), reports: Boolean(onProgress) };
}

/**
 * An option that is null is left at its default.
 * @template {object} Options
 * @param {Options} options
 */
function given(options) {
  return /** @type {Options} */ (Object.fromEntries(Object.entries(options).filter(([, value]) => value !== null)));
}

/** @param {T.Block} block */
function channelsOf(block) {
  const channels = Array.isArray(block) ? block : [block];
  const kinds = [Float32Array, Float64Array, Int16Array, Int32Array];
  if (!channels.length || !channels.every((channel) => kinds.some((Kind) => channel instanceof Kind))) {
    throw new AudioError(
      "samples must be a typed array of floats or of 16- or 32-bit integers, or one for each channel",
    );
  }
  if (channels.some((channel) => channel.length !== channels[0].length)) {
    throw new AudioError("the channels differ in length");
  }
  return channels;
}
