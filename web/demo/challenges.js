import { SWEEP } from "./sound/sounds.js";

/** @import {Score} from "../src/types.js" */
/** @import {Sound} from "./sound/sounds.js" */

/** Three things to find out about AST. Each stays done once it has been. */
export class Challenges {
  texts = [
    "Mix two sounds so that each gets a label of its own above 50%.",
    "With that mix, switch the scores to Shared. What becomes of the two labels?",
    "Get the siren sweep heard as a siren: any siren label above 30%.",
  ];
  done = [false, false, false];

  /**
   * @param {Sound[]} sounds One, or the two of a mix.
   * @param {Score[]} own Each label's score on its own, whichever way they are shown.
   * @param {boolean} shared Whether they are shown shared.
   * @param {(sound: Sound) => Promise<Score[]>} scoreAlone
   */
  async judge(sounds, own, shared, scoreAlone) {
    const siren = own.some(({ label, score }) => /\bsiren\b/i.test(label) && score > 0.3);
    this.done[2] ||= siren && sounds.some(({ name }) => name === SWEEP);

    const high = own.filter(({ score }) => score > 0.5);
    if (sounds.length < 2 || high.length < 2 || this.done[shared ? 1 : 0]) return;
    // "Music" and "Guitar" may both come from one sound, so each label goes to the sound that alone scores it higher.
    const [first, second] = await Promise.all(sounds.map(scoreAlone));
    const scoreIn = (/** @type {Score[]} */ scores, /** @type {string} */ label) =>
      scores.find((each) => each.label === label)?.score ?? 0;
    const leads = high.map(({ label }) => scoreIn(first, label) - scoreIn(second, label));
    if (!(leads.some((lead) => lead > 0.1) && leads.some((lead) => lead < -0.1))) return;
    this.done[0] = true;
    this.done[1] ||= shared;
  }
}
