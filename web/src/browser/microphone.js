import { DeviceError, messageOf } from "../errors.js";

/** @typedef {AsyncIterable<Float32Array> & {sampleRate: number, close: () => void}} Microphone */

/** @type {Record<string, string>} */
const ADVICE = {
  NotAllowedError: "the microphone was refused: allow it in this site's settings, by the address bar, and try again",
  NotFoundError: "no microphone was found: connect one and try again",
  NotReadableError: "the microphone is busy: close the program that is using it and try again",
};

/**
 * Mono blocks at the device's own rate, until `close` is called, the loop over them is left, or the device goes.
 * @returns {Promise<Microphone>}
 */
export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new DeviceError("a microphone needs a page served over HTTPS, or from localhost");
  // What cleans up a call would remove the very sounds that are to be labelled.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const media = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new DeviceError(ADVICE[error.name] ?? `the microphone could not be opened: ${messageOf(error)}`);
  });
  // Firefox will not join a microphone to a context of another rate, so the worker resamples.
  const context = new AudioContext();
  /** @type {ReadableStreamDefaultController<Float32Array> | undefined} */
  let queue;
  /** @type {ReadableStreamDefaultReader<Float32Array>} */
  const blocks = new ReadableStream({
    start(controller) {
      queue = controller;
    },
  }).getReader();
  const close = () => {
    if (!queue) return;
    for (const track of media.getTracks()) track.stop();
    context.close();
    queue.close();
    queue = undefined;
  };
  try {
    await context.audioWorklet.addModule(new URL("./capture.js", import.meta.url));
    const mono = /** @type {const} */ ({ channelCount: 1, channelCountMode: "explicit" });
    const capture = new AudioWorkletNode(context, "earmark-capture", mono);
    capture.port.onmessage = ({ data }) => queue?.enqueue(data);
    context.createMediaStreamSource(media).connect(capture).connect(context.destination);
    media.getAudioTracks()[0].onended = close;
    context.resume();
  } catch (error) {
    close();
    throw new DeviceError(`the microphone could not be opened: ${messageOf(error)}`);
  }
  return {
    sampleRate: context.sampleRate,
    close,
    async *[Symbol.asyncIterator]() {
      try {
        for (let next = await blocks.read(); !next.done; next = await blocks.read()) yield next.value;
      } finally {
        close();
      }
    },
  };
}
