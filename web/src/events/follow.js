/** Follow one head through a recording: windows' logits in, events out. */

import { argmax, brief } from "../numbers.js";
import { Overlap } from "./overlap.js";
import { Rivals } from "./rivals.js";
import { activate } from "./scoring.js";
import { SpanJoiner } from "./spans.js";

/** @import {EventRule, Head, Manifest} from "../engine/manifest.js" */
/** @import {Heard, SoundEvent} from "../types.js" */
/** @import {Verdict} from "./rivals.js" */

/**
 * @param {Head} head
 * @param {Manifest} manifest
 * @param {number} [threshold]
 */
export function follow(head, manifest, threshold) {
  if (!head.events) return new WindowEvents(head, manifest, threshold);
  return new JoinedEvents(head, withThreshold(head.events, threshold), manifest);
}

/** A head's scores on one grid. The frames of a head that scores whole windows are hops. */
export class FrameScores {
  /**
   * @param {Head} head
   * @param {Manifest} manifest
   */
  constructor(head, { windowing: { length, hop } }) {
    this.head = head;
    this.frame = head.frame ?? hop;
    const frames = Math.ceil(length / this.frame);
    this.overlap = new Overlap(frames, Math.floor(hop / this.frame), head.labels.length, Boolean(head.frame));
  }

  /** @param {Heard} window */
  push(window) {
    const labels = this.head.labels.length;
    const scores = activate(window.outputs[this.head.name], this.head);
    const frames = new Float32Array(Math.ceil(window.length / this.frame) * labels);
    frames.set(scores.subarray(0, frames.length));
    // A stem that does not pad gives a frame or so too few; the last one stands in for them.
    for (let at = scores.length; at < frames.length; at += labels) frames.set(scores.subarray(-labels), at);
    return this.overlap.push(frames);
  }

  finish() {
    return this.overlap.finish();
  }
}

/** Events by a head's rule. Spans that it drops come too, with their reason. */
class JoinedEvents {
  heard = 0;

  /**
   * @param {Head} head
   * @param {EventRule} rule
   * @param {Manifest} manifest
   */
  constructor(head, rule, manifest) {
    this.head = head;
    this.minLength = rule.min_length;
    this.sampleRate = manifest.front_end.sample_rate;
    this.frames = new FrameScores(head, manifest);
    this.joiner = new SpanJoiner(rule);
    this.rivals = new Rivals(rule);
  }

  get earliestUnfinishedSample() {
    return Math.min(this.joiner.earliestUnfinished(), ...this.rivals.undecidedStarts) * this.frames.frame;
  }

  /** @param {Heard} window */
  push(window) {
    this.heard = window.start + window.length;
    return this.#events(this.rivals.push(this.joiner.push(this.frames.push(window)), this.joiner));
  }

  finish() {
    return this.#events(this.rivals.push([...this.joiner.push(this.frames.finish()), ...this.joiner.finish()], null));
  }

  /**
   * @param {Verdict[]} verdicts
   * @returns {SoundEvent[]}
   */
  #events(verdicts) {
    const { head, sampleRate, minLength } = this;
    const { frame } = this.frames;
    return verdicts
      .filter(({ span }) => !head.background.includes(span.label))
      .map(({ span, winner }) => ({
        start: (span.start * frame) / sampleRate,
        end: Math.min(span.end * frame, this.heard) / sampleRate,
        label: head.labels[span.label],
        family: head.families[span.label],
        score: span.peak,
        ...(winner && { reason: `outscored by ${head.labels[winner.label]}` }),
        ...(span.end - span.start < minLength && {
          reason: `shorter than ${brief((minLength * frame) / sampleRate)} s`,
        }),
      }));
  }
}

/** For a head with no rule: each window is an event, named by its best label. */
class WindowEvents {
  earliestUnfinishedSample = 0;

  /**
   * @param {Head} head
   * @param {Manifest} manifest
   * @param {number} [threshold]
   */
  constructor(head, manifest, threshold = -Infinity) {
    this.head = head;
    this.threshold = Math.fround(threshold);
    this.sampleRate = manifest.front_end.sample_rate;
  }

  /**
   * @param {Heard} window
   * @returns {SoundEvent[]}
   */
  push({ start, length, outputs }) {
    const { head, sampleRate } = this;
    this.earliestUnfinishedSample = start;
    const scores = activate(outputs[head.name], head);
    const best = argmax(scores);
    if (head.background.includes(best) || scores[best] <= this.threshold) return [];
    const times = { start: start / sampleRate, end: (start + length) / sampleRate };
    return [{ ...times, label: head.labels[best], family: head.families[best], score: scores[best] }];
  }

  /** @returns {SoundEvent[]} */
  finish() {
    return [];
  }
}

/**
 * One `on` threshold for all labels. Each `off` keeps its ratio to it.
 * @param {EventRule} rule
 * @param {number} [threshold]
 * @returns {EventRule}
 */
function withThreshold(rule, threshold) {
  if (threshold === undefined) return rule;
  const off = rule.off.map((own, label) => Math.max((threshold * own) / rule.on[label], 1e-30));
  return { ...rule, on: rule.on.map(() => Math.max(threshold, 1e-30)), off };
}
