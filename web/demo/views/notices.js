/** What the page is doing, and what went wrong. */

import { AudioError, messageOf } from "../../src/errors.js";
import { byId } from "../dom.js";
import { sentence } from "../format.js";

byId("notice-close").onclick = dismiss;

/**
 * @param {string} title
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function complain(title, error, retry) {
  const advice = error instanceof AudioError ? " Try another file, or save this one as WAV, MP3 or FLAC." : "";
  byId("notice").hidden = false;
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = sentence(messageOf(error)) + advice;
  byId("notice-retry").hidden = !retry;
  byId("notice-retry").onclick = () => {
    dismiss();
    retry?.();
  };
  byId("notice").scrollIntoView({ block: "nearest" });
}

export function dismiss() {
  byId("notice").hidden = true;
}

/**
 * @param {string} text
 * @param {number | null} [share] How much is done: null if that is unknown, and nothing if no work is under way.
 * @param {() => void} [cancel]
 */
export function showStatus(text, share, cancel) {
  const bar = byId("progress", "progress");
  byId("status").textContent = text;
  bar.hidden = share === undefined;
  if (Number.isFinite(share)) bar.value = Number(share);
  else bar.removeAttribute("value");
  Object.assign(byId("cancel"), { hidden: !cancel, onclick: cancel });
  // A screen reader is told of results, not of every step towards them.
  if (share === undefined) byId("announcement").textContent = text;
}
