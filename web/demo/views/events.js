import { toAudacity, toCsv, toJson } from "../../src/writers.js";
import { arrowKeysMoveIn, byId, make, refill } from "../dom.js";
import { clock } from "../format.js";

/** @import {SoundEvent} from "../../src/types.js" */
/** @import {Scene} from "../scene.js" */
/** @import {Player} from "../sound/player.js" */

const PAGE = 60;
const FORMATS = {
  csv: { write: toCsv, suffix: ".csv", type: "text/csv" },
  json: { write: toJson, suffix: ".json", type: "application/json" },
  audacity: { write: toAudacity, suffix: ".txt", type: "text/plain" },
};

/** The list of events, and saving it. */
export class EventList {
  #list = byId("events");
  #shown = PAGE;
  #scene;
  #player;

  /**
   * @param {Scene} scene
   * @param {Player} player
   */
  constructor(scene, player) {
    this.#scene = scene;
    this.#player = player;
    arrowKeysMoveIn(this.#list);
    this.#list.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.#list;
      if (scrollTop + 2 * clientHeight < scrollHeight || this.#shown >= this.#scene.events.length) return;
      this.#shown += PAGE;
      this.show(this.#scene);
    };
    for (const button of byId("saves").querySelectorAll("button")) {
      button.onclick = () => this.#save(FORMATS[/** @type {keyof typeof FORMATS} */ (button.value)]);
    }
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene !== this.#scene) [this.#scene, this.#shown, this.#list.scrollTop] = [scene, PAGE, 0];
    const events = scene.live ? scene.events.toReversed() : scene.events;
    const rows = events.slice(0, this.#shown).map((event) => {
      const button = eventButton(
        scene,
        event,
        this.#player,
        make("span", { className: "name" }, event.label),
        make("span", { className: "muted" }, `${clock(event.start)} – ${clock(event.end)}`),
        make("b", {}, scene.legend.text(event)),
      );
      button.className = "tinted";
      return make("li", { css: scene.legend.tint(event.label) }, button);
    });
    const none = scene.finished ? "Nothing passed the threshold. Lower it to see weaker guesses." : "None so far.";
    refill(this.#list, rows.length ? rows : [make("li", { className: "note" }, none)]);
    byId("event-count").textContent = events.length.toLocaleString("en");
    byId("saves", "fieldset").disabled = !scene.finished;
  }

  /** @param {(typeof FORMATS)["csv"]} format */
  #save({ write, suffix, type }) {
    const { name } = this.#scene;
    const href = URL.createObjectURL(new Blob([write(this.#scene, name)], { type }));
    make("a", { href, download: name.replace(/\.\w{2,4}$/, "") + suffix }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

/**
 * @param {Scene} scene
 * @param {SoundEvent} event
 * @param {Player} player
 * @param {(Node | string)[]} children
 */
export function eventButton({ legend, live }, event, player, ...children) {
  const title = `${event.label}, ${clock(event.start, 2)} to ${clock(event.end, 2)}, ${legend.text(event)}`;
  const onclick = () => live || player.playStretch(event);
  const value = `${event.start} ${event.end} ${event.label}`;
  return make("button", { type: "button", title, ariaLabel: `Play ${title}`, value, onclick }, ...children);
}

/** @param {Player} player */
export function markSounding({ time, playing }) {
  for (const button of document.querySelectorAll("#lanes button, #events button")) {
    const [start, end] = /** @type {HTMLButtonElement} */ (button).value.split(" ", 2).map(Number);
    button.classList.toggle("sounding", playing && start - 0.01 <= time && time < end);
  }
}
