/** The top labels, with their sum and the count above one half. */

import { byId, make } from "../dom.js";
import { counted } from "../format.js";

/** @import {Scene} from "../scene.js" */

const LABELS_SHOWN = 6;
const NOTES = {
  sigmoid: "Sigmoid: each label is its own yes-or-no question, so several can be high at once.",
  softmax: "Softmax: the labels share 100%, so one can rise only if the others fall.",
  clamp: "This model gives a rating, not a probability.",
};

/** @param {Scene} scene */
export function showScores({ scores, legend, live, activation, switchable }) {
  byId("scores-title").textContent = live ? "Hearing now" : "Top labels";
  byId("scores").replaceChildren(
    ...scores.slice(0, LABELS_SHOWN).map((scored) => {
      const css = { ...legend.tint(scored.label), "--share": legend.share(scored) };
      const parts = [
        make("span", {}, scored.label),
        make("b", {}, legend.text(scored)),
        make("div", { className: "bar" }),
      ];
      return make("li", { className: "tinted", title: scored.description ?? "", css }, ...parts);
    }),
  );
  const chances = scores.filter(({ label }) => !legend.ratings.has(label)).map(({ score }) => score);
  byId("score-facts").hidden = !chances.length;
  byId("sum-title").textContent = `Sum of all ${chances.length}`;
  byId("sum").textContent = `${Math.round(100 * chances.reduce((sum, score) => sum + score, 0))}%`;
  byId("above").textContent = counted(chances.filter((score) => score > 0.5).length, "label");
  byId("scores-note").textContent = scores.length ? NOTES[activation] : "Scores appear once the sound has been heard.";
  byId("activation").hidden = !switchable;
  for (const radio of byId("activation").querySelectorAll("input")) radio.checked = radio.value === activation;
}
