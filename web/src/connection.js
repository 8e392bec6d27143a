import { EarmarkError, reviveError } from "./errors.js";

/** @typedef {{id: number, verb: string, value?: any}} Request */
/** @typedef {{id: number, kind: "progress" | "event" | "pull" | "result" | "error", value?: any}} Reply */

/**
 * @typedef {object} Thread
 * @property {(request: Request, transfer: ArrayBuffer[]) => void} post
 * @property {(busy: boolean) => void} [setBusy] An idle worker must not keep Node from exiting.
 * @property {() => void} terminate
 */

/** @typedef {(onReply: (reply: Reply) => void, onCrash: (error: Error) => void) => Thread} Spawn */

/** The caller's side of the conversation with one worker. Calls may overlap. */
export class Connection {
  /** @type {Map<number, ReadableStreamDefaultController<Reply>>} */
  #calls = new Map();
  #lastId = 0;
  /** @type {Error | null} */
  #closed = null;
  #thread;

  /** @param {Spawn} spawn */
  constructor(spawn) {
    this.#thread = spawn(
      (reply) => this.#calls.get(reply.id)?.enqueue(reply),
      (error) => this.close(error),
    );
  }

  /**
   * Yields the call's events, and returns its result.
   * @param {string} verb
   * @param {unknown} value
   * @param {{onProgress?: (progress: any) => void, signal?: AbortSignal}} options
   * @param {() => Promise<ArrayBufferView<ArrayBuffer>[] | null>} [nextBlock] Its buffers are handed over.
   * @returns {AsyncGenerator<any, any>}
   */
  async *converse(verb, value, { onProgress, signal }, nextBlock) {
    signal?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const id = ++this.#lastId;
    /** @type {ReadableStreamDefaultReader<Reply>} */
    const replies = new ReadableStream({ start: (queue) => void this.#calls.set(id, queue) }).getReader();
    const fail = (/** @type {unknown} */ error) => {
      this.#calls.get(id)?.error(error);
      // At once: the caller may be busy with an event, and a failed queue takes no more replies.
      this.#end(id);
    };
    const abort = () => fail(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      this.#thread.post({ id, verb, value }, []);
      while (true) {
        this.#thread.setBusy?.(true);
        const reply = /** @type {Reply} */ ((await replies.read()).value);
        if (reply.kind === "result") return reply.value;
        if (reply.kind === "error") throw reviveError(reply.value);
        if (reply.kind === "progress") onProgress?.(reply.value);
        if (reply.kind === "event") yield reply.value;
        if (reply.kind === "pull") {
          nextBlock?.()
            .then((block) =>
              this.#thread.post({ id, verb: "block", value: block }, block?.map((each) => each.buffer) ?? []),
            )
            .catch(fail);
        }
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#end(id);
    }
  }

  /** @param {number} id */
  #end(id) {
    if (this.#calls.delete(id)) this.#thread.post({ id, verb: "cancel" }, []);
    this.#thread.setBusy?.(this.#calls.size > 0);
  }

  /**
   * For a call that has no events.
   * @param {string} verb
   * @param {unknown} value
   * @param {{onProgress?: (progress: any) => void, signal?: AbortSignal}} options
   */
  async call(verb, value, options) {
    return (await this.converse(verb, value, options).next()).value;
  }

  /** @param {Error} reason What calls under way, and later ones, fail with. */
  close(reason = new EarmarkError("the model has been closed")) {
    this.#closed ??= reason;
    for (const queue of this.#calls.values()) queue.error(reason);
    this.#calls.clear();
    this.#thread.terminate();
  }
}
