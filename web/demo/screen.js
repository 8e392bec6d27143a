import { byId, make, setIcon } from "./dom.js";
import { clock } from "./format.js";
import { Player } from "./sound/player.js";
import { showTiming } from "./views/device.js";
import { EventList, markSounding } from "./views/events.js";
import { complain } from "./views/notices.js";
import { Patches } from "./views/patches.js";
import { showScores } from "./views/scores.js";
import { Timeline } from "./views/timeline.js";

/** @import {Challenges} from "./challenges.js" */
/** @import {Scene} from "./scene.js" */

// Drawing may take one part in this many of the page's time.
const DRAWING_SHARE = 8;

/** Every view of the current scene. */
export class Screen {
  #views;
  #drawnFile = /** @type {Blob | null} */ (null);
  #nextDrawAt = 0;
  #pressed = false;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.player = new Player(
      () => this.#followPlayer(),
      () =>
        complain("This file cannot be played here.", "save it as WAV or MP3 to hear it; its labels are not affected"),
    );
    this.#views = {
      timeline: new Timeline(scene, this.player),
      events: new EventList(scene, this.player),
      patches: new Patches(scene),
    };
    byId("play").onclick = () => this.player.toggle();
    for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
      addEventListener(type, () => {
        this.#pressed = type === "pointerdown";
      });
    }
    this.show(scene);
  }

  /** @param {Scene} scene */
  show(scene = this.scene) {
    const began = performance.now();
    this.scene = scene;
    if (scene.file && scene.file !== this.#drawnFile) this.player.load(scene.file);
    this.#drawnFile = scene.file;
    if (!scene.file) this.player.pause();
    Object.assign(byId("sound-name"), { textContent: scene.name, title: scene.name });
    byId("play", "button").disabled = !scene.file;
    for (const view of Object.values(this.#views)) view.show(scene);
    showScores(scene);
    showTiming(scene);
    this.#followPlayer();
    this.#nextDrawAt = began + DRAWING_SHARE * (performance.now() - began) + (scene.live ? 0 : 100);
  }

  /** For a scene that keeps changing: draws it unless that was done just now. */
  refresh() {
    // A button that is replaced while it is pressed gets no click.
    const held = this.#pressed && !this.scene.live;
    if (performance.now() >= this.#nextDrawAt && !document.hidden && !held) this.show();
  }

  /** @param {Challenges} challenges */
  showChallenges({ texts, done }) {
    byId("challenges-done").textContent = `${done.filter(Boolean).length} of ${done.length}`;
    byId("challenges").replaceChildren(
      ...texts.map((text, index) => {
        const state = make("span", { className: "unseen" }, done[index] ? "Done." : "Not yet.");
        return make("li", { className: done[index] ? "done" : "" }, text, state);
      }),
    );
  }

  #followPlayer() {
    const { player, scene } = this;
    byId("clock").textContent = scene.live ? clock(scene.duration) : `${clock(player.time)} / ${clock(scene.duration)}`;
    byId("play").ariaLabel = player.playing ? "Pause" : "Play";
    setIcon(byId("play"), player.playing ? "pause" : "play");
    this.#views.timeline.followPlayer();
    this.#views.patches.follow(player.time);
    markSounding(player);
  }
}
