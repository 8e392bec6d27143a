/** @import {EventRule} from "../engine/manifest.js" */
/** @import {Span, SpanJoiner} from "./spans.js" */
/** @typedef {{span: Span, winner?: Span}} Verdict */

/** Gives one sound one name: a span loses if more than half of it lies within a higher span of a rival label. */
export class Rivals {
  /** @type {Span[]} */
  #undecided = [];
  /** @type {Span[]} */
  #contenders = [];

  /** @param {EventRule} rule */
  constructor(rule) {
    this.labels = new Set(rule.rivals);
    this.minLength = rule.min_length;
  }

  get undecidedStarts() {
    return this.#undecided.map((span) => span.start);
  }

  /**
   * Each span that nothing can overlap any more, with the one it lost to.
   * @param {Span[]} spans
   * @param {SpanJoiner | null} joiner Null at the end.
   * @returns {Verdict[]}
   */
  push(spans, joiner) {
    const competes = (/** @type {Span} */ span) =>
      this.labels.has(span.label) && span.end - span.start >= this.minLength;
    this.#undecided.push(...spans.filter(competes));
    this.#contenders.push(...spans.filter(competes));
    const horizon = joiner ? joiner.earliestUnfinished(this.labels) : Infinity;
    // A span that starts past the middle of another cannot cover more than half of it.
    const due = (/** @type {Span} */ span) => span.start + span.end <= 2 * horizon;
    const decided = this.#undecided.filter(due).map((span) => ({ span, winner: this.#winnerOver(span) }));
    this.#undecided = this.#undecided.filter((span) => !due(span));
    const stillNeeded = Math.min(horizon, ...this.undecidedStarts);
    this.#contenders = this.#contenders.filter((span) => span.end > stillNeeded);
    return [...spans.filter((span) => !competes(span)).map((span) => ({ span })), ...decided];
  }

  /** @param {Span} span */
  #winnerOver({ start, end, peak }) {
    return this.#contenders
      .filter(
        (other) => other.peak > peak && 2 * (Math.min(end, other.end) - Math.max(start, other.start)) > end - start,
      )
      .sort((a, b) => b.peak - a.peak || a.label - b.label)
      .at(0);
  }
}
