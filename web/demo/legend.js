/** How one model's labels are drawn and their scores written. */
export class Legend {
  /** @param {Pick<import("../src/engine/manifest.js").Head, "labels" | "activation" | "limits">[]} heads */
  constructor(heads) {
    this.labels = heads.flatMap((head) => head.labels);
    const ratings = heads.filter((head) => head.activation === "clamp");
    /** The ends of the scale of each label whose score is a rating, not a probability. */
    this.ratings = new Map(ratings.flatMap((head) => head.labels.map((label) => [label, head.limits])));
  }

  /**
   * Steps of the golden angle keep neighbours apart.
   * @param {string} label
   */
  tint(label) {
    return { "--hue": (255 + 137.5 * this.labels.indexOf(label)) % 360 };
  }

  /** @param {{label: string, score: number}} scored */
  share({ label, score }) {
    const [lowest, highest] = this.ratings.get(label) ?? [0, 1];
    return (score - lowest) / (highest - lowest);
  }

  /** @param {{label: string, score: number}} scored */
  text({ label, score }) {
    const limits = this.ratings.get(label);
    if (!limits) return `${(100 * score).toFixed(score < 0.0995 ? 1 : 0)}%`;
    // "Out of" would mislead for a trained score, whose scale is whatever its data spanned.
    return rating(score, limits) + (limits[0] === 0 && Number.isInteger(limits[1]) ? `/${limits[1]}` : "");
  }
}

/**
 * With the decimals that tell about a hundredth of its scale.
 * @param {number} score
 * @param {number[]} limits
 */
export function rating(score, [lowest, highest]) {
  return score.toFixed(Math.max(2 - Math.floor(Math.log10(highest - lowest)), 0));
}
