/** Logits to scores. */

import { argmax } from "../numbers.js";

/** @import {Head} from "../engine/manifest.js" */
/** @import {Score} from "../types.js" */

/**
 * @param {Float32Array} logits [labels], or [frames, labels].
 * @param {Head} head
 */
export function activate(logits, { activation, limits, labels, masked }) {
  if (activation === "clamp") return logits.map((logit) => Math.min(Math.max(logit, limits[0]), limits[1]));
  const scores = logits.slice();
  for (let start = 0; start < scores.length; start += labels.length) {
    for (const label of masked) scores[start + label] = -Infinity;
    if (activation === "softmax") share(scores.subarray(start, start + labels.length));
  }
  if (activation === "sigmoid") for (let at = 0; at < scores.length; at++) scores[at] = 1 / (1 + Math.exp(-scores[at]));
  return scores;
}

/**
 * Masked labels are left out.
 * @param {Float32Array} scores
 * @param {Head} head
 * @returns {Score[]}
 */
export function namedScores(scores, { labels, families, descriptions, masked }) {
  return labels
    .map((label, index) => ({
      label,
      score: scores[index],
      family: families[index],
      ...(descriptions[index] && { description: descriptions[index] }),
    }))
    .filter((_, index) => !masked.includes(index));
}

/**
 * Softmax, in place.
 * @param {Float32Array} row
 */
function share(row) {
  const highest = row[argmax(row)];
  let sum = 0;
  for (let at = 0; at < row.length; at++) {
    row[at] = Math.exp(row[at] - highest);
    sum += row[at];
  }
  for (let at = 0; at < row.length; at++) row[at] /= sum;
}
