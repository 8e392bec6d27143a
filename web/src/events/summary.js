import { dot, round } from "../numbers.js";
import { FrameScores } from "./follow.js";
import { activate, namedScores } from "./scoring.js";

/** @import {Head, Manifest} from "../engine/manifest.js" */
/** @import {Heard, Outputs} from "../types.js" */

// A frame head's score for a clip is the mean over its best frames, so that one odd frame cannot decide.
const BEST_SECONDS = 0.3;

/** Sums up a recording's windows as one set of scores, in constant memory. */
export class Summary {
  windows = 0;
  #weight = 0;
  /** @type {Outputs} */
  #totals = {};

  /**
   * @param {Head[]} heads
   * @param {Manifest} manifest
   */
  constructor(heads, manifest) {
    this.manifest = manifest;
    this.tracks = heads.map((head) => {
      const count = head.frame ? Math.max(round((BEST_SECONDS * manifest.front_end.sample_rate) / head.frame), 1) : 1;
      return {
        head,
        best: new Best(head.labels.length, count),
        frames: head.frame ? new FrameScores(head, manifest) : null,
      };
    });
  }

  /** @param {Heard} window */
  push(window) {
    this.windows++;
    // Unit vectors are averaged equally, as VoiceCLAP does. Otherwise a short last window counts for less.
    const weight = this.manifest.normalised ? 1 : window.length;
    this.#weight += weight;
    for (const name of ["embedding", "side"].filter((name) => name in window.outputs)) {
      this.#totals[name] = window.outputs[name].map((value, at) => value * weight + (this.#totals[name]?.[at] ?? 0));
    }
    for (const { head, best, frames } of this.tracks) best.push(frames?.push(window) ?? window.outputs[head.name]);
  }

  means() {
    /** @type {Outputs} */
    const means = {};
    for (const [name, total] of Object.entries(this.#totals)) means[name] = total.map((sum) => sum / this.#weight);
    if (this.manifest.normalised) {
      const length = Math.max(Math.sqrt(dot(means.embedding, means.embedding)), 1e-12);
      means.embedding = means.embedding.map((value) => value / length);
    }
    return means;
  }

  /**
   * Best first. Call it once, after the last window.
   * @param {(means: Outputs) => Promise<Outputs>} runHeads
   */
  async scores(runHeads) {
    const named = [];
    for (const { head, best, frames } of this.tracks) {
      let scores;
      if (frames) {
        best.push(frames.finish());
        scores = best.means();
      } else if (head.summary === "embedding" && this.windows > 1) {
        scores = activate((await runHeads(this.means()))[head.name], head);
      } else {
        scores = activate(best.means(), head);
        if (head.activation === "sigmoid" && head.labels.length === 2 && head.background.length === 1) {
          // "Nothing here" holds for a clip only as far as it holds for the worst window.
          scores[head.background[0]] = 1 - scores[1 - head.background[0]];
        }
      }
      named.push(...namedScores(scores, head));
    }
    return named.sort((a, b) => b.score - a.score);
  }
}

/** Each label's few highest values. */
class Best {
  /**
   * @param {number} labels
   * @param {number} count
   */
  constructor(labels, count) {
    this.count = count;
    /** @type {number[][]} */
    this.rising = Array.from({ length: labels }, () => []);
  }

  /** @param {Float32Array} rows [frames, labels] */
  push(rows) {
    for (let at = 0; at < rows.length; at++) {
      const kept = this.rising[at % this.rising.length];
      if (kept.length < this.count) kept.push(rows[at]);
      else if (rows[at] > kept[0]) kept[0] = rows[at];
      else continue;
      kept.sort((a, b) => a - b);
    }
  }

  means() {
    return Float32Array.from(this.rising, (kept) => kept.reduce((sum, value) => sum + value, 0) / kept.length);
  }
}
