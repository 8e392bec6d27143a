/** The page's logic that needs no browser. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Challenges } from "../demo/challenges.js";
import { clock } from "../demo/format.js";
import { Legend } from "../demo/legend.js";
import { Picture } from "../demo/picture.js";
import { SWEEP } from "../demo/sound/sounds.js";

const HEARD = {
  Reading: { Speech: 0.9, Music: 0.01, Guitar: 0 },
  Guitar: { Speech: 0.02, Music: 0.9, Guitar: 0.7 },
  Tone: { Speech: 0, Music: 0.1, Guitar: 0 },
};

/** A model that is told what it hears: an analysis is its scores, and a sound's file is its name. */
const model = {
  decode: async (name) => HEARD[name],
  classify: async (heard) => ({ scores: Object.entries(heard).map(([label, score]) => ({ label, score })) }),
};

async function done(names, analysis, activation = "sigmoid") {
  const challenges = new Challenges();
  await challenges.judge(model, {
    analysis,
    activation,
    sounds: names.map((name) => ({ name, open: async () => name })),
  });
  return challenges.done;
}

test("a mix counts only if each sound has a label of its own", async () => {
  assert.deepEqual(await done(["Reading", "Guitar"], { Speech: 0.6, Music: 0.6 }), [true, false, false]);
  assert.deepEqual(await done(["Reading", "Guitar"], { Speech: 0.6, Music: 0.6 }, "softmax"), [true, true, false]);
  assert.deepEqual(await done(["Tone", "Guitar"], { Guitar: 0.6, Music: 0.6 }), [false, false, false]);
  assert.deepEqual(await done(["Reading"], { Speech: 0.6, Music: 0.6 }), [false, false, false]);
});

test("the siren must be the sweep", async () => {
  assert.deepEqual(await done([SWEEP], { "Police car (siren)": 0.31 }), [false, false, true]);
  assert.deepEqual(await done([SWEEP], { Siren: 0.29 }), [false, false, false]);
  assert.deepEqual(await done(["Tone"], { Siren: 0.9 }), [false, false, false]);
});

test("times round up into the next minute and hour", () => {
  assert.deepEqual(
    [clock(59.96), clock(3599.99), clock(3.456, 2), clock(61, 0)],
    ["1:00.0", "1:00:00.0", "0:03.46", "1:01"],
  );
});

test("the spectrogram of hours stays small, and in place", () => {
  const picture = new Picture({ bands: 1, frame_hop: 160, sample_rate: 16_000, scale: 1, offset: 0 });
  for (let minute = 0; minute < 240; minute++) {
    picture.add({ start: 60 * minute, end: 60 * minute + 60, features: new Float32Array(6000).fill(minute - 120) });
  }
  assert.ok(picture.decibels.length <= 2 ** 18);
  for (const minute of [0, 50, 239])
    assert.equal(picture.decibels[((picture.columns * (minute + 0.5)) / 240) | 0], minute - 120);
});

test("a rating is written and drawn on its own scale", () => {
  const shown = (limits, score) => {
    const legend = new Legend([{ labels: ["x"], activation: "clamp", limits }]);
    return [legend.text({ label: "x", score }), legend.share({ label: "x", score })];
  };
  assert.deepEqual(shown([0, 10], 7.5), ["7.5/10", 0.75]);
  assert.deepEqual(shown([-50, -10], -20), ["-20.0", 0.75]);
  assert.deepEqual(shown([0, 0.0625], 0.03125), ["0.0313", 0.5]);
});
