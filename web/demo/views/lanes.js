import { arrowKeysMoveIn, byId, make, refill } from "../dom.js";
import { counted } from "../format.js";
import { eventButton } from "./events.js";

/** @import {Curves, SoundEvent} from "../../src/types.js" */
/** @import {Scene} from "../scene.js" */
/** @import {Player} from "../sound/player.js" */
/** @typedef {{start: number, span: number, width: number}} View */

const FEWEST_LANES = 4;
const MOST_LABELS_LISTED = 20;
const MOST_LANES = 14;
// Events that start closer than this share one button, which bounds how many there are.
const CLOSEST_PIXELS = 7;
const PIXELS_FOR_A_SCORE = 38;
const SVG = "http://www.w3.org/2000/svg";

/** A row for each label: its score through time, and its events as buttons. */
export class Lanes {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    arrowKeysMoveIn(byId("lanes"));
  }

  /**
   * @param {Scene} scene
   * @param {View} view
   */
  show(scene, view) {
    const byLabel = Map.groupBy(scene.events, (event) => event.label);
    const labels = chooseLabels(scene, byLabel);
    refill(
      byId("lanes"),
      labels.map((label) => {
        const track = make("div", { className: "track" }, ...curve(scene.curves, label, view));
        track.append(...this.#buttons(scene, byLabel.get(label) ?? [], view));
        return make(
          "div",
          { className: "lane tinted", css: scene.legend.tint(label) },
          make("span", { title: label }, label),
          track,
        );
      }),
    );
    const unshown = [...byLabel.keys()].filter((label) => !labels.includes(label)).length;
    const known = scene.legend.labels;
    const vocabulary =
      known.length <= MOST_LABELS_LISTED ? `This model knows only these labels: ${known.join(", ")}.` : "";
    byId("lanes-note").textContent = unshown
      ? `The list of events has ${counted(unshown, "weaker label")} too.`
      : vocabulary;
  }

  /**
   * @param {Scene} scene
   * @param {SoundEvent[]} events Of one label, in order.
   * @param {View} view
   */
  #buttons(scene, events, { start, span, width }) {
    /** @type {{event: SoundEvent, left: number, right: number}[]} */
    const bars = [];
    for (const event of events) {
      const left = Math.max(((event.start - start) / span) * width, 0);
      const right = Math.min(((event.end - start) / span) * width, width);
      const last = bars.at(-1);
      if (right <= left) continue;
      if (last && left - last.left < CLOSEST_PIXELS) last.right = Math.max(last.right, right);
      else bars.push({ event, left, right });
    }
    return bars.map(({ event, left, right }) => {
      const button = eventButton(
        scene,
        event,
        this.player,
        right - left >= PIXELS_FOR_A_SCORE ? scene.legend.text(event) : "",
      );
      Object.assign(button.style, { left: `${left}px`, width: `${right - left}px` });
      return button;
    });
  }
}

/**
 * Those with the strongest events, then those that came nearest to having one; in the model's order.
 * @param {Scene} scene
 * @param {Map<string, SoundEvent[]>} byLabel
 */
function chooseLabels({ scores, curves, legend, noticed }, byLabel) {
  const peak = (/** @type {SoundEvent[]} */ events) => events.reduce((best, { score }) => Math.max(best, score), 0);
  const heard = [...byLabel]
    .map(([label, events]) => ({ label, score: peak(events) }))
    .sort((a, b) => b.score - a.score);
  const drawable = curves.flatMap(({ head }) => head.labels.filter((_, index) => !head.background.includes(index)));
  // A two-stage model's curve has a label of its own.
  const unnamed = drawable.filter((label) => !legend.labels.includes(label));
  const chosen = new Set([...unnamed, ...heard.map(({ label }) => label), ...noticed]);
  for (const { label } of scores) if (chosen.size < FEWEST_LANES && drawable.includes(label)) chosen.add(label);
  return [...chosen].slice(0, MOST_LANES).sort((a, b) => legend.labels.indexOf(a) - legend.labels.indexOf(b));
}

/**
 * @param {Curves[]} curves
 * @param {string} label
 * @param {View} view
 */
function curve(curves, label, { start, span, width }) {
  const found = curves.find(({ head }) => head.labels.includes(label));
  if (!found) return [];
  const { head, frameSeconds, scores } = found;
  const [labels, index] = [head.labels.length, head.labels.indexOf(label)];
  const step = Math.max(Math.floor((2 * span) / width / frameSeconds), 1);
  const end = Math.min(Math.ceil((start + span) / frameSeconds), scores.length / labels);
  const first = Math.floor(start / frameSeconds);
  let outline = `M${first} 1`;
  for (let frame = first; frame < end; frame += step) {
    const next = Math.min(frame + step, end);
    let highest = 0;
    for (let each = frame; each < next; each++) highest = Math.max(highest, scores[each * labels + index]);
    const y = (1 - highest / head.limits[1]).toFixed(3);
    outline += head.frame ? `L${(frame + next) / 2} ${y}` : `V${y}H${next}`;
  }
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `${start / frameSeconds} 0 ${span / frameSeconds} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", `${outline}V1Z`);
  return [svg];
}
