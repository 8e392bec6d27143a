/** Runs on the audio thread, and sends what it hears to the page. Its output stays silent. */

const BLOCK_SAMPLES = 2048;
// TypeScript has no declarations for a worklet's globals.
const { AudioWorkletProcessor, registerProcessor } = /** @type {any} */ (globalThis);

class Capture extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK_SAMPLES);
  filled = 0;

  /** @param {Float32Array[][]} inputs */
  process([[samples = new Float32Array()]]) {
    for (const sample of samples) {
      this.block[this.filled++] = sample;
      if (this.filled < BLOCK_SAMPLES) continue;
      this.port.postMessage(this.block);
      this.filled = 0;
    }
    return true;
  }
}

registerProcessor("earmark-capture", Capture);
