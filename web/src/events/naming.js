/** The second stage of a two-stage bundle: a classifier names each span that was found. */

import { brief, concatenate } from "../numbers.js";

/** @import {Head, Namer} from "../engine/manifest.js" */
/** @import {Score, SoundEvent} from "../types.js" */
/** @import {Window} from "./windows.js" */

const LABELS_KEPT = 5;

/** The samples that spans not yet finished may still need. */
export class History {
  /** @type {Window[]} */
  #pieces = [];
  #end = 0;

  /** @param {Window} window */
  add({ start, samples }) {
    this.#pieces.push({ start: this.#end, samples: samples.subarray(this.#end - start) });
    this.#end = start + samples.length;
  }

  /** @param {number} sample */
  forgetBefore(sample) {
    while (this.#pieces.length > 1 && this.#pieces[1].start <= sample) this.#pieces.shift();
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  cut(first, end) {
    return concatenate(
      this.#pieces.map(({ start, samples }) => samples.subarray(Math.max(first - start, 0), Math.max(end - start, 0))),
    );
  }
}

/**
 * The best label that is not background, with its probability as it is; or the reason for none.
 * @param {SoundEvent} span
 * @param {() => Promise<Score[]>} classify
 * @param {Namer} namer
 * @param {Head[]} heads
 * @returns {Promise<SoundEvent>}
 */
export async function nameSpan(span, classify, namer, heads) {
  if (span.reason) return span;
  if (span.end - span.start < namer.min_seconds - 1e-9) {
    return { ...span, reason: `shorter than ${brief(namer.min_seconds)} s` };
  }
  const scores = await classify();
  const background = heads.flatMap((head) => head.background.map((index) => head.labels[index]));
  // A head that rates the span is listed among its labels, but does not name it.
  const ratings = heads.slice(1).flatMap((head) => head.labels);
  const [best] = scores.filter(({ label }) => !background.includes(label) && !ratings.includes(label));
  const veto = scores.find(({ label, score }) => background.includes(label) && score >= namer.veto_at);
  return {
    ...span,
    label: best.label,
    family: best.family,
    score: best.score,
    top: scores.slice(0, LABELS_KEPT),
    ...(veto && { reason: `vetoed: ${veto.label} scores ${veto.score.toFixed(2)}` }),
  };
}
