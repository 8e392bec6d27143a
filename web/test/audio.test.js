import assert from "node:assert/strict";
import { test } from "node:test";
import { WavWriter } from "../demo/sound/wav.js";
import { Decoder } from "../src/audio/decode.js";
import { Recording, readArrays } from "../src/audio/recording.js";
import { Resampler } from "../src/audio/resample.js";
import { concatenate, dot } from "../src/numbers.js";

const tone = (hertz, rate, length) =>
  Float32Array.from({ length }, (_, at) => 0.5 * Math.sin((2 * Math.PI * hertz * at) / rate));

function resample(samples, rate, size) {
  const resampler = new Resampler(rate, 16_000);
  const blocks = [];
  for (let start = 0; start < samples.length; start += size)
    blocks.push(resampler.push(samples.subarray(start, start + size)));
  return concatenate([...blocks, resampler.finish()]);
}

async function read(reader) {
  const blocks = [];
  for await (const block of new Recording(reader, 16_000)) blocks.push(block);
  return concatenate(blocks);
}

for (const rate of [8_000, 11_025, 44_100, 44_101, 48_000, 96_000]) {
  test(`a tone at ${rate} Hz keeps its pitch, level and timing, whatever the blocks`, () => {
    const whole = resample(tone(1000, rate, rate), rate, rate);
    const expected = tone(1000, 16_000, 16_000);
    assert.equal(whole.length, 16_000);
    assert.ok(whole.subarray(100, -100).every((sample, at) => Math.abs(sample - expected[at + 100]) < 1e-3));
    for (const size of [7, 128]) assert.deepEqual(resample(tone(1000, rate, rate), rate, size), whole);
  });
}

test("what lies above the new band is filtered out, not folded down", () => {
  const left = resample(tone(11_000, 48_000, 48_000), 48_000, 4096).subarray(100, -100);
  assert.ok(dot(left, left) / left.length < 1e-8);
});

test("a single sample survives resampling", () => {
  assert.equal(resample(Float32Array.of(1), 48_000, 1).length, 1);
});

test("integers are scaled, and bad samples and rates are refused", async () => {
  assert.deepEqual(await read(readArrays([Int16Array.of(16_384, -32_768)], 16_000)), Float32Array.of(0.5, -1));
  await assert.rejects(read(readArrays([Float32Array.of(0, NaN)], 16_000)), /NaN/);
  await assert.rejects(read(readArrays([Float64Array.of(1e300)], 16_000)), /infinite/);
  await assert.rejects(read(readArrays([Float32Array.of(0)], 44.1)), /sample rate is 44.1 Hz/);
});

test("a truncated file gives what it has, with a warning", async () => {
  const whole = new WavWriter(16_000).add(tone(440, 16_000, 64_000)).finish();
  const [intact, cut] = [whole, whole.slice(0, 44 + 32_000)].map((file) => new Decoder(async () => file));
  assert.deepEqual([(await read(intact)).length, intact.warning], [64_000, null]);
  assert.deepEqual([(await read(cut)).length, cut.warning], [16_000, "truncated: only the first 1.0 s could be read"]);
});

test("an empty file, a text and a playlist are refused", async () => {
  const decoding = (text) => read(new Decoder(async () => new Blob([text])));
  await assert.rejects(decoding(""), { name: "AudioError", message: "the file is empty" });
  await assert.rejects(decoding("not sound at all"), { name: "FormatError" });
  await assert.rejects(decoding("#EXTM3U\n#EXTINF:1,\nother.ts\n"), { name: "FormatError" });
});
