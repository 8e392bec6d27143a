/** Numbers as the page shows them. */

/**
 * @param {number} seconds
 * @param {number} [decimals]
 */
export function clock(seconds, decimals = 1) {
  const time = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(time / 60);
  const rest = (time % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** @param {number} bytes */
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** @param {number} ms */
export const elapsed = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** @param {number} ratio */
export const realTime = (ratio) => `${ratio.toFixed(ratio < 10 ? 1 : 0)}× real time`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number, lowest: number, highest: number) => number} */
export const clamp = (value, lowest, highest) => Math.max(Math.min(value, highest), lowest);

/** @param {string} message */
export const sentence = (message) =>
  `${/^(https?|blob):/.test(message) ? message : message[0].toUpperCase() + message.slice(1)}.`;

/** How one model's labels are drawn and their scores written. */
export class Legend {
  /** @param {Pick<import("../src/engine/manifest.js").Head, "labels" | "activation" | "limits">[]} heads */
  constructor(heads) {
    this.labels = heads.flatMap((head) => head.labels);
    const ratings = heads.filter((head) => head.activation === "clamp");
    /** The top of the scale of each label whose score is a rating, not a probability. */
    this.ratings = new Map(ratings.flatMap((head) => head.labels.map((label) => [label, head.limits[1]])));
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
    return score / (this.ratings.get(label) ?? 1);
  }

  /** @param {{label: string, score: number}} scored */
  text({ label, score }) {
    if (this.ratings.has(label)) return `${score.toFixed(1)}/${this.ratings.get(label)}`;
    return `${(100 * score).toFixed(score < 0.0995 ? 1 : 0)}%`;
  }
}
