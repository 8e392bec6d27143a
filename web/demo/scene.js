import { counted } from "./format.js";
import { Legend } from "./legend.js";
import { Picture } from "./picture.js";

/** @import {Head, Manifest} from "../src/engine/manifest.js" */
/** @import {Model} from "../src/model.js" */
/** @import {Analysis, Curves, Score, SoundEvent} from "../src/types.js" */
/** @import {Preview} from "./site.js" */
/** @import {Sound} from "./sound/sounds.js" */

/** All that is known of one sound under one model. The views draw it. */
export class Scene {
  duration = 0;
  live = false;
  finished = false;
  labellingMs = 0;
  legend = new Legend([]);
  /** @type {Head["activation"]} */
  activation = "sigmoid";
  switchable = false;
  /** @type {Sound[]} One, or the two of a mix. */
  sounds = [];
  /** @type {Blob | null} */
  file = null;
  /** @type {string | null} */
  warning = null;
  /** @type {Picture | null} */
  picture = null;
  /** @type {SoundEvent[]} */
  events = [];
  /** @type {Curves[]} */
  curves = [];
  /** @type {Score[]} */
  scores = [];
  /** @type {Set<string>} Labels that keep their lane, with or without an event. */
  noticed = new Set();
  /** @type {Analysis | null} */
  analysis = null;
  /** @type {Manifest | null} */
  manifest = null;

  /**
   * @param {string} name
   * @param {Head[]} heads
   */
  constructor(name, heads) {
    this.name = name;
    this.adopt(heads);
  }

  /** @param {Head[]} heads Those whose labels it will hold. */
  adopt(heads) {
    this.legend = new Legend(heads);
    this.activation = heads[0].activation;
    this.switchable = heads.every((head) => head.activation !== "clamp" && head.labels.length > 1);
  }

  /**
   * An empty scene, scored as the one before it was if the model is the same.
   * @param {Scene} before
   * @param {Model} model
   * @param {Sound[]} sounds
   */
  static after(before, { heads, manifest }, sounds) {
    const scene = Object.assign(new Scene(sounds.map(({ name }) => name).join(" + "), heads), { sounds, manifest });
    if (before.manifest === manifest) scene.activation = before.activation;
    return scene;
  }

  /**
   * @param {Sound} sound
   * @param {Preview} preview
   */
  static ofPreview(sound, { heads, front_end, picture, ...result }) {
    const drawn = { sounds: [sound], finished: true, switchable: false, picture: Picture.ready(front_end, picture) };
    return Object.assign(new Scene(sound.name, heads), result, drawn);
  }
}

/** @param {Scene} scene */
export function summaryOf({ events, warning }) {
  return counted(events.length, "event") + (warning ? ` (${warning})` : "");
}

/**
 * A clip's scores, on their own or shared.
 * @param {Model} model
 * @param {Analysis} analysis
 * @param {Head["activation"]} activation
 * @param {AbortSignal} [signal]
 */
export async function scoresOf(model, analysis, activation, signal) {
  const [head] = model.heads;
  if (activation === head.activation || activation === "clamp")
    return (await model.classify(analysis, { signal })).scores;
  if (!head.frame || activation === "sigmoid") return (await model.classify(analysis, { activation, signal })).scores;
  // Each label's score comes from its own best moment. Shared frame by frame, they would not add up to one.
  const { scores } = await model.classify(analysis, { signal });
  const odds = scores.map(({ score }) => score / Math.max(1 - score, 1e-7));
  const sum = odds.reduce((total, each) => total + each);
  return scores.map((scored, index) => ({ ...scored, score: odds[index] / sum }));
}
