/** Fill a scene from a file. */

import { Picture } from "./picture.js";
import { scoresOf } from "./scene.js";

/** @import {Model} from "../src/model.js" */
/** @import {Progress} from "../src/types.js" */
/** @import {Scene} from "./scene.js" */

/**
 * Returns how many milliseconds the model took.
 * @param {Scene} scene
 * @param {Blob} file
 * @param {{model: Model, painter: Model}} models The painter's features are drawn as the spectrogram.
 * @param {{threshold?: number, signal: AbortSignal, onWindow: (window: Progress, ms: number) => void}} options
 */
export async function labelFile(scene, file, { model, painter }, { threshold, signal, onWindow }) {
  const picture = new Picture(painter.manifest.front_end);
  Object.assign(scene, { file, picture });
  const began = performance.now();
  const onProgress = (/** @type {Progress} */ window) => {
    picture.add(window);
    scene.events.push(...window.events);
    scene.duration = Math.max(window.duration ?? 0, window.end);
    onWindow(window, performance.now() - began);
  };
  const labelled = model.analyse(file, { threshold, features: painter === model, onProgress, signal });
  const [analysis, ms] = await Promise.all([
    labelled,
    labelled.then(() => performance.now() - began),
    painter !== model && painter.label(file, { features: true, onProgress: (window) => picture.add(window), signal }),
  ]);
  const { activation } = scene;
  const [scores, curves] = await Promise.all([scoresOf(model, analysis, activation, signal), model.curves(analysis)]);
  signal.throwIfAborted();
  const { events, duration, warning } = analysis;
  Object.assign(scene, { analysis, activation, events, duration, warning, scores, curves, finished: true });
  return ms;
}
