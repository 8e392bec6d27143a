import { SWEEP } from "./sound/sounds.js";

/** @import {Model} from "../src/model.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Score} from "../src/types.js" */
/** @import {Sound} from "./sound/sounds.js" */

const SECONDS_HEARD_ALONE = 20;

/** Three things to find out about AST. Each stays done once it has been. */
export class Challenges {
  texts = [
    "Mix two sounds so that each gets a label of its own above 50%.",
    "With that mix, switch the scores to Shared. What becomes of the two labels?",
    "Get the siren sweep heard as a siren: any siren label above 30%.",
  ];
  done = [false, false, false];

  /** @type {WeakMap<Sound, Score[]>} */
  #alone = new WeakMap();

  /**
   * @param {Model} model
   * @param {Scene} scene
   */
  async judge(model, { analysis, sounds, activation }) {
    if (!analysis) return;
    const shared = activation === "softmax";
    const own = (await model.classify(analysis, { activation: "sigmoid" })).scores;
    const siren = own.some(({ label, score }) => /\bsiren\b/i.test(label) && score > 0.3);
    this.done[2] ||= siren && sounds.some(({ name }) => name === SWEEP);

    const high = own.filter(({ score }) => score > 0.5);
    if (sounds.length < 2 || high.length < 2 || this.done[shared ? 1 : 0]) return;
    // "Music" and "Guitar" may both come from one sound, so each label goes to the sound that alone scores it higher.
    const [first, second] = await Promise.all(sounds.map((sound) => this.#scoreAlone(model, sound)));
    const scoreIn = (/** @type {Score[]} */ scores, /** @type {string} */ label) =>
      scores.find((each) => each.label === label)?.score ?? 0;
    const leads = high.map(({ label }) => scoreIn(first, label) - scoreIn(second, label));
    if (!(leads.some((lead) => lead > 0.1) && leads.some((lead) => lead < -0.1))) return;
    this.done[0] = true;
    this.done[1] ||= shared;
  }

  /**
   * @param {Model} model
   * @param {Sound} sound
   */
  async #scoreAlone(model, sound) {
    const known = this.#alone.get(sound);
    if (known) return known;
    const { scores } = await model.classify(await model.decode(await sound.open(), { seconds: SECONDS_HEARD_ALONE }));
    this.#alone.set(sound, scores);
    return scores;
  }
}
