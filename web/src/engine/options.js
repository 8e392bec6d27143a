/** A caller's choices, checked against what the model has. */

import { OptionError } from "../errors.js";

/** @import {Head, Manifest} from "./manifest.js" */

const MOST_NAMES_LISTED = 20;

/**
 * @param {Manifest} manifest
 * @param {string | string[]} [chosen]
 */
export function chooseHeads({ name, heads }, chosen = []) {
  const names = [chosen].flat();
  const known = heads.map((head) => head.name);
  const unknown = names.find((each) => !known.includes(each));
  if (unknown !== undefined) throw new OptionError(`${name} has no head "${unknown}"; ${hint(known)}`);
  return heads.filter((head) => (names.length ? names.includes(head.name) : head.default));
}

/**
 * @param {Head[]} heads
 * @param {"sigmoid" | "softmax"} [activation]
 * @returns {Head[]}
 */
export function withActivation(heads, activation) {
  if (activation === undefined) return heads;
  if (!["sigmoid", "softmax"].includes(activation)) {
    throw new OptionError(`the activation must be sigmoid or softmax, not "${activation}"`);
  }
  const single = heads.find((head) => head.activation === "clamp" || head.labels.length === 1);
  if (single) throw new OptionError(`head ${single.name} gives a single score, so its activation cannot be changed`);
  return heads.map((head) => ({ ...head, activation }));
}

/**
 * The labels that `only` names, itself or by their family, in any letter case.
 * @param {string | string[]} only
 * @param {Head[]} heads
 */
export function chooseLabels(only, heads) {
  const labels = heads.flatMap((head) => head.labels);
  const families = heads.flatMap((head) => head.families);
  const chosen = [only].flat().flatMap((name) => {
    const key = String(name).trim().toLowerCase();
    const found = [labels, families]
      .map((names) => labels.filter((_, index) => names[index].toLowerCase() === key))
      .find((matches) => matches.length);
    if (!found) throw new OptionError(`there is no label or family "${name}"; ${hint(labels)}`);
    return found;
  });
  return new Set(chosen);
}

/**
 * @param {number | undefined} threshold
 * @param {Head[]} heads
 */
export function checkThreshold(threshold, heads) {
  const lowest = Math.min(...heads.map((head) => head.limits[0]));
  const highest = Math.max(...heads.map((head) => head.limits[1]));
  if (threshold !== undefined && !(typeof threshold === "number" && lowest <= threshold && threshold <= highest)) {
    throw new OptionError(`the threshold must be a number from ${lowest} to ${highest}, not ${threshold}`);
  }
}

/** @param {string[]} known */
function hint(known) {
  return known.length <= MOST_NAMES_LISTED ? `choose from: ${known.join(", ") || "none"}` : "see `model.labels`";
}
