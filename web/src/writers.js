/** A timeline as text, in the formats of `earmark label`. */

/** @import {Score, SoundEvent} from "./types.js" */
/** @typedef {{duration: number, events: SoundEvent[], warning?: string | null}} Events */

/**
 * @param {Events} timeline
 * @param {string} [file]
 */
export function toCsv({ events }, file = "") {
  const rows = events.map((event) => [file, ...Object.values(record(event))].map(cell).join(","));
  return lines(["file,start,end,label,family,score", ...rows]);
}

/**
 * @param {Events} timeline
 * @param {string} [file]
 */
export function toJson({ duration, events, warning }, file = "") {
  return lines([
    JSON.stringify({
      file,
      duration: rounded(duration, 3),
      events: events.map((event) => ({ ...record(event), top: event.top?.map(scoreRecord) })),
      warning: warning ?? undefined,
    }),
  ]);
}

/**
 * A label track: start, end and label, with tabs between.
 * @param {Events} timeline
 */
export function toAudacity({ events }) {
  return lines(events.map((e) => `${e.start.toFixed(6)}\t${e.end.toFixed(6)}\t${asText(e.label.replace(/\s/g, " "))}`));
}

/** @param {SoundEvent} event */
function record({ start, end, label, family, score }) {
  return { start: rounded(start, 3), end: rounded(end, 3), label, family, score: rounded(score, 4) };
}

/** @param {Score} scored */
function scoreRecord(scored) {
  return { ...scored, score: rounded(scored.score, 4) };
}

/** @param {string | number} value */
function cell(value) {
  if (typeof value === "number") return String(value);
  const text = asText(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @type {(value: number, digits: number) => number} */
const rounded = (value, digits) => Number(value.toFixed(digits));

/** @type {(rows: string[]) => string} */
const lines = (rows) => rows.map((row) => `${row}\n`).join("");

/**
 * A spreadsheet would run a name such as `=1+1.wav`.
 * @param {string} text
 */
function asText(text) {
  return text.replace(/^[=+\-@\t\r]/, "'$&");
}
