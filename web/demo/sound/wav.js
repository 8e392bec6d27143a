/** Collects mono samples as a 16-bit WAV file. Blobs hold them, which a browser may move to disk. */
export class WavWriter {
  length = 0;
  /** @type {Blob[]} */
  #parts = [];
  /** @type {Int16Array<ArrayBuffer>[]} */
  #recent = [];

  /** @param {number} sampleRate */
  constructor(sampleRate) {
    this.sampleRate = sampleRate;
  }

  /** @param {Float32Array} samples */
  add(samples) {
    const whole = new Int16Array(samples.length);
    for (let at = 0; at < samples.length; at++) whole[at] = Math.round(32_767 * Math.max(-1, Math.min(samples[at], 1)));
    this.length += samples.length;
    if (this.#recent.push(whole) === 256) this.#parts.push(new Blob(this.#recent.splice(0)));
    return this;
  }

  finish() {
    const bytes = 2 * this.length;
    const size = (/** @type {number} */ value) => Uint32Array.of(value);
    const format = [Uint16Array.of(1, 1), size(this.sampleRate), size(2 * this.sampleRate), Uint16Array.of(2, 16)];
    const header = ["RIFF", size(36 + bytes), "WAVEfmt ", size(16), ...format, "data", size(bytes)];
    return new Blob([...header, ...this.#parts, ...this.#recent], { type: "audio/wav" });
  }
}
