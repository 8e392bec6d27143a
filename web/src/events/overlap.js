/** Lays the scores of overlapping windows on one grid. Windows come in order; only the last may be short. */
export class Overlap {
  /**
   * @param {number} length In frames.
   * @param {number} hop In frames.
   * @param {number} labels
   * @param {boolean} crossFade Windows are cross-faded linearly, or else the higher score holds.
   */
  constructor(length, hop, labels, crossFade) {
    this.hop = hop;
    this.labels = labels;
    this.crossFade = crossFade;
    this.fade = Float32Array.from({ length }, (_, frame) => Math.min(frame + 1, length - frame, length - hop + 1));
    this.totals = new Float32Array(length * labels);
    this.weights = new Float32Array(length);
  }

  /**
   * Add a window's [frames, labels]; return the frames that no later window reaches.
   * @param {Float32Array} scores
   */
  push(scores) {
    const { totals, weights, fade, labels, crossFade } = this;
    for (let frame = 0, at = 0; at < scores.length; frame++) {
      for (const end = at + labels; at < end; at++) {
        totals[at] = crossFade ? totals[at] + Math.fround(scores[at] * fade[frame]) : Math.max(totals[at], scores[at]);
      }
      weights[frame] = crossFade ? weights[frame] + fade[frame] : 1;
    }
    return this.#take(this.hop);
  }

  finish() {
    return this.#take(this.weights.length);
  }

  /** @param {number} count */
  #take(count) {
    const { totals, weights, labels } = this;
    let filled = 0;
    while (filled < count && weights[filled]) filled++;
    const frames = totals.slice(0, filled * labels);
    for (let at = 0; at < frames.length; at++) frames[at] /= weights[Math.floor(at / labels)];
    totals.copyWithin(0, count * labels).fill(0, totals.length - count * labels);
    weights.copyWithin(0, count).fill(0, weights.length - count);
    return frames;
  }
}
