/** Decode the sound of an audio or video file, block by block. */

import { ADTS, AudioSampleSink, BlobSource, FLAC, Input, MATROSKA, MP3, MP4, OGG, QTFF, WAVE, WEBM } from "mediabunny";
import { AudioError, FormatError } from "../errors.js";
import { lacksItsEnd } from "./truncation.js";

/** @import {AudioSample, InputAudioTrack} from "mediabunny" */
/** @typedef {{channels: Float32Array[], sampleRate: number}} Chunk */

// No playlist format is among them: a file must not make the page open other addresses.
const FORMATS = [MP4, QTFF, MATROSKA, WEBM, WAVE, OGG, FLAC, MP3, ADTS];
// A jump in the timestamps between these is lost or absent sound. A longer one is a new clock.
const SHORTEST_GAP_SECONDS = 0.06;
const LONGEST_GAP_SECONDS = 600;
const MISSING_SECONDS_ALLOWED = 0.25;

/** Once its chunks are read, `warning` says whether the file was truncated or damaged. */
export class Decoder {
  /** @type {string | null} */
  warning = null;
  /** @type {number | null} */
  statedDuration = null;
  #seconds = 0;

  /** @param {() => Promise<Blob>} open */
  constructor(open) {
    this.open = open;
  }

  /** @returns {AsyncGenerator<Chunk>} */
  async *chunks() {
    const file = await this.open();
    if (!file.size) throw new AudioError("the file is empty");
    const input = new Input({ source: new BlobSource(file), formats: FORMATS });
    const read = () => `only the first ${this.#seconds.toFixed(1)} s could be read`;
    try {
      const track = await input.getPrimaryAudioTrack();
      if (!track) throw new AudioError("no audio stream");
      if (!(await track.canDecode())) {
        throw new FormatError(`its codec (${(await track.getCodec()) ?? "unknown"}) cannot be decoded here; WAV can`);
      }
      const start = Math.max(await input.getFirstTimestamp(), 0);
      const statedEnd = await track.getDurationFromMetadata();
      this.statedDuration = statedEnd && statedEnd - start;
      yield* this.#decode(track, start);
      if (!this.#seconds) throw new AudioError("it holds no samples");
      // These two may only estimate their length.
      const exact = ![MP3, ADTS].includes(await input.getFormat());
      const early = exact && this.#seconds < (this.statedDuration ?? 0) - MISSING_SECONDS_ALLOWED;
      if (early || (await lacksItsEnd(file))) {
        this.warning = `truncated: ${read()}`;
      }
    } catch (error) {
      if (error instanceof AudioError) throw error;
      if (!this.#seconds) throw new FormatError("not an audio or video file of a known format, or too corrupt to open");
      this.warning = `damaged or truncated: ${read()}`;
    } finally {
      input.dispose();
    }
  }

  /**
   * @param {InputAudioTrack} track
   * @param {number} clock
   * @returns {AsyncGenerator<Chunk>}
   */
  async *#decode(track, clock) {
    for await (const sample of new AudioSampleSink(track).samples()) {
      const { sampleRate, timestamp } = sample;
      // What comes before time zero only primes the decoder.
      const channels = planes(sample).map((plane) => plane.subarray(Math.max(Math.round(-timestamp * sampleRate), 0)));
      const gap = timestamp - clock;
      clock = Math.max(timestamp + sample.duration, 0);
      sample.close();
      // Silence in the gaps keeps later times as a player shows them.
      if (SHORTEST_GAP_SECONDS < gap && gap < LONGEST_GAP_SECONDS) {
        for (let left = Math.round(gap * sampleRate); left > 0; left -= sampleRate) {
          yield { channels: channels.map(() => new Float32Array(Math.min(left, sampleRate))), sampleRate };
        }
        this.#seconds += gap;
      }
      this.#seconds += channels[0].length / sampleRate;
      yield { channels, sampleRate };
    }
  }
}

/** @param {AudioSample} sample */
function planes(sample) {
  return Array.from({ length: sample.numberOfChannels }, (_, planeIndex) => {
    const plane = new Float32Array(sample.numberOfFrames);
    sample.copyTo(plane, { planeIndex, format: "f32-planar" });
    return plane;
  });
}
