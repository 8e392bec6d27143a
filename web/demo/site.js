/** The shape of site.json, which earmark_web/site.py writes. */

/** @import {FrontEnd, Head} from "../src/engine/manifest.js" */
/** @import {Score, SoundEvent} from "../src/types.js" */

/** @typedef {{name: string, url: string, bytes: number, about: string}} ModelEntry */

/**
 * The built-in model's result for the first sound, to show while the model is on its way.
 * @typedef {object} Preview
 * @property {number} duration
 * @property {SoundEvent[]} events
 * @property {Score[]} scores
 * @property {Head[]} heads
 * @property {FrontEnd} front_end
 * @property {{base64: string, step: number}} picture
 */

/** @typedef {{models: ModelEntry[], sounds: {name: string, url: string}[], preview: Preview}} Site */

export {};
