/** Sounds made from scratch. They are the same on every visit. */

export const SYNTH_RATE = 16_000;
const SECONDS = 5;
const FADE_SECONDS = 0.02;
const TURN = 2 * Math.PI;

/** @param {(seconds: number) => number} sampleAt */
function render(sampleAt) {
  return Float32Array.from({ length: SECONDS * SYNTH_RATE }, (_, index) => {
    const time = index / SYNTH_RATE;
    return sampleAt(time) * Math.min(1, time / FADE_SECONDS, (SECONDS - time) / FADE_SECONDS);
  });
}

/** Evenly spread from -1 to 1. */
function seededNoise() {
  let state = 1;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  };
}

export function tone() {
  return render((time) => 0.25 * Math.sin(TURN * 440 * time));
}

/** A wail between 650 and 1,450 Hz, with a horn's overtones. */
export function sweep() {
  let phase = 0;
  return render((time) => {
    phase += (TURN * (1050 - 400 * Math.cos((TURN * time) / 2.5))) / SYNTH_RATE;
    return 0.2 * Math.sin(phase) + 0.05 * Math.sin(2 * phase) + 0.06 * Math.sin(3 * phase);
  });
}

export function noise() {
  const next = seededNoise();
  return render(() => 0.2 * next());
}

/** Karplus and Strong's string: a burst of noise in a loop that dulls it. */
export function pluckedNotes() {
  const next = seededNoise();
  const notes = new Float32Array(SECONDS * SYNTH_RATE);
  for (const [beat, semitones] of [0, 4, 7, 12, 9, 7, 4, 7, 2, 0].entries()) {
    const string = Float32Array.from({ length: Math.round(SYNTH_RATE / (196 * 2 ** (semitones / 12))) }, next);
    for (let at = Math.round((0.1 + 0.42 * beat) * SYNTH_RATE), step = 0; at < notes.length; at++, step++) {
      const place = step % string.length;
      string[place] = 0.496 * (string[place] + string[(place + 1) % string.length]);
      notes[at] += 0.35 * string[place];
    }
  }
  return render((time) => notes[Math.round(time * SYNTH_RATE)]);
}
