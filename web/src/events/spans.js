/** @import {EventRule} from "../engine/manifest.js" */
/** @typedef {{label: number, start: number, end: number, peak: number}} Span In frames, without `end`. */

/**
 * Joins frame scores into spans, as they arrive. A run is a stretch above a label's `off` threshold; it counts if it
 * rises above `on`. Runs at most `merge_gap` frames apart are joined into a span.
 */
export class SpanJoiner {
  position = 0;
  /** @type {Map<number, Span>} */
  #openRuns = new Map();
  /** @type {Map<number, Span>} */
  #waiting = new Map();

  /** @param {EventRule} rule */
  constructor(rule) {
    this.on = Float32Array.from(rule.on);
    this.off = Float32Array.from(rule.off);
    this.mergeGap = rule.merge_gap;
  }

  /**
   * No span still to come, of these labels or of any, starts before this frame.
   * @param {Set<number>} [labels]
   */
  earliestUnfinished(labels) {
    const spans = [...this.#openRuns.values(), ...this.#waiting.values()];
    return Math.min(this.position, ...spans.filter((span) => labels?.has(span.label) ?? true).map((s) => s.start));
  }

  /**
   * Take the next [frames, labels]; return the spans that can no longer grow.
   * @param {Float32Array} scores
   */
  push(scores) {
    /** @type {Span[]} */
    const finished = [];
    const labels = this.on.length;
    for (let label = 0; label < labels; label++) {
      let run = this.#openRuns.get(label);
      for (let at = label, frame = this.position; at < scores.length; at += labels, frame++) {
        if (scores[at] > this.off[label]) {
          run ??= { label, start: frame, end: frame, peak: scores[at] };
          run.end = frame + 1;
          run.peak = Math.max(run.peak, scores[at]);
        } else if (run) {
          finished.push(...this.#close(run));
          run = undefined;
        }
      }
      if (run) this.#openRuns.set(label, run);
      else this.#openRuns.delete(label);
    }
    this.position += scores.length / labels;
    for (const [label, span] of this.#waiting) {
      if ((this.#openRuns.get(label)?.start ?? this.position) - span.end > this.mergeGap) {
        finished.push(span);
        this.#waiting.delete(label);
      }
    }
    return finished;
  }

  finish() {
    const finished = [...this.#openRuns.values()].flatMap((run) => this.#close(run));
    return [...finished, ...this.#waiting.values()];
  }

  /** @param {Span} run */
  #close(run) {
    if (run.peak <= this.on[run.label]) return [];
    const earlier = this.#waiting.get(run.label);
    if (earlier && run.start - earlier.end <= this.mergeGap) {
      earlier.end = run.end;
      earlier.peak = Math.max(earlier.peak, run.peak);
      return [];
    }
    this.#waiting.set(run.label, run);
    return earlier ? [earlier] : [];
  }
}
