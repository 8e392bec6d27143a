/** Plays the current sound, or one stretch of it, straight from its file. */
export class Player {
  #audio = new Audio();
  #stopAt = Infinity;
  #frame = 0;

  /**
   * @param {() => void} onChange Called on every frame while it plays.
   * @param {() => void} onUnplayable
   */
  constructor(onChange, onUnplayable) {
    this.onUnplayable = onUnplayable;
    const tick = () => {
      if (this.time >= this.#stopAt) this.#audio.pause();
      cancelAnimationFrame(this.#frame);
      if (this.playing) this.#frame = requestAnimationFrame(tick);
      onChange();
    };
    for (const type of ["play", "pause", "seeking", "timeupdate", "emptied"]) this.#audio.addEventListener(type, tick);
  }

  get time() {
    return this.#audio.currentTime;
  }

  set time(seconds) {
    this.#stopAt = Infinity;
    this.#audio.currentTime = seconds;
  }

  get playing() {
    return !this.#audio.paused;
  }

  /** @param {Blob} file */
  load(file) {
    URL.revokeObjectURL(this.#audio.src);
    this.#audio.src = URL.createObjectURL(file);
  }

  pause() {
    this.#audio.pause();
  }

  toggle() {
    if (this.playing) this.pause();
    else this.#play(Infinity);
  }

  /** @param {{start: number, end: number}} stretch */
  playStretch({ start, end }) {
    this.time = start;
    this.#play(end);
  }

  /** @param {number} until */
  #play(until) {
    this.#stopAt = until;
    this.#audio.play().catch((error) => error.name === "NotSupportedError" && this.onUnplayable());
  }
}
