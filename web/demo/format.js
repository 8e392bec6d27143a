/** Numbers and messages as the page shows them. */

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
  `${/^(https?|blob):/.test(message) ? message : message.charAt(0).toUpperCase() + message.slice(1)}.`;
