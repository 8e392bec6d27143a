"""Scenes with known frame targets, mixed from untimed clips."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from earmark.features import Floats
from earmark_train import effects, mixing
from earmark_train.activity import CELL, SAMPLE_RATE, sound_spans
from earmark_train.singing import sing
from earmark_train.voice.corpus import Clip
from earmark_train.voice.spec import FRAME_SAMPLES, LABELS

BURST_SHARES = {
    "laugh": 0.27, "cough": 0.13, "sigh": 0.10, "groan": 0.08, "gasp": 0.07, "hum": 0.06,
    "exclamation": 0.06, "cry": 0.06, "scream": 0.05, "throat_clear": 0.05, "breath": 0.035, "sneeze": 0.035,
}  # fmt: skip
MUSIC = LABELS.index("music")
SONGS = 500
FADE = np.linspace(0, 1, 80, dtype=np.float32)


@dataclass
class Sound:
    """Samples, with the target for each 10 ms cell of them."""

    samples: Floats
    targets: Floats

    @classmethod
    def silence(cls, length: int) -> "Sound":
        return cls(np.zeros(length, np.float32), np.zeros((length // CELL, len(LABELS)), np.float32))

    def add(self, other: "Sound", start: int = 0, decibels: float = 0) -> None:
        """Mix `other` in from sample `start`, which may be negative; what does not fit is cut."""
        shift = start // CELL
        first, last = max(shift, 0), min(shift + len(other.targets), len(self.targets))
        if first < last:
            part = other.samples[(first - shift) * CELL : (last - shift) * CELL]
            mixing.mix_in(self.samples, part, first * CELL, decibels)
            self.targets[first:last] = np.maximum(self.targets[first:last], other.targets[first - shift : last - shift])

    def frame_targets(self) -> Floats:
        targets: Floats = self.targets.reshape(-1, FRAME_SAMPLES // CELL, len(LABELS)).mean(axis=1)
        return targets


class Pool:
    """Clips to draw from. Small sources are drawn more often than their size, for their variety."""

    def __init__(self, clips: list[Clip]) -> None:
        sizes = Counter(clip.source for clip in clips)
        self.clips = clips
        self.bounds = np.cumsum([sizes[clip.source] ** -0.4 for clip in clips])

    def draw(self, rng: Generator) -> Clip:
        return self.clips[int(np.searchsorted(self.bounds, rng.random() * self.bounds[-1]))]


class SceneMaker:
    def __init__(self, clips: list[Clip], songs: int = SONGS) -> None:
        labels = {clip.label for clip in clips}
        self.pools = {label: Pool([clip for clip in clips if clip.label == label]) for label in labels}
        self.bursts = [label for label in BURST_SHARES if label in labels]
        self.rooms = [clip.samples for clip in self.pools["rir"].clips]
        rng = np.random.default_rng(0)
        self.songs = [sing(self.pools["speech"].draw(rng).samples[: 4 * SAMPLE_RATE], rng) for _ in range(songs)]

    def make(self, length: int, rng: Generator) -> Sound:
        """One scene of `length` samples, a whole number of frames."""
        scene = Sound.silence(length)
        alone_share = 0.14 if length > 2 * SAMPLE_RATE else 0.45
        draw = rng.random()
        if rng.random() < alone_share:
            self._place(scene, self._burst(rng), rng)
        elif draw < 0.58:
            self._talk(scene, rng, burst_share=0.5)
        elif draw < 0.76:
            self._talk(scene, rng, burst_share=0)
        elif draw < 0.86:
            self._song(scene, rng)
        elif draw < 0.985:
            for _ in range(rng.integers(1, 3)):
                self._place(scene, self._sound(self.pools["other"].draw(rng), rng), rng)
        else:
            scene.samples += effects.noise(length, rng) * effects.gain(rng.uniform(-20, 0))
        self._surround(scene, rng)
        return scene

    def _talk(self, scene: Sound, rng: Generator, burst_share: float) -> None:
        """Stretches of one speaker in turn with bursts, and at times a second speaker across them."""
        length = len(scene.samples)
        speaker = self.pools["speech"].draw(rng)
        position = int(rng.uniform(-1, 0.6) * min(length / 2, SAMPLE_RATE))
        while position < length:
            if rng.random() < burst_share:
                sound, level = self._burst(rng), rng.uniform(-15, 5)
            elif rng.random() < 0.12:
                sound, level = self._sound(self.pools["other"].draw(rng), rng, 1.5), rng.uniform(-15, 3)
            else:
                sound, level = self._sound(speaker, rng, rng.uniform(0.3, 3.5)), rng.uniform(-5, 3)
                if rng.random() < 0.3:
                    speaker = self.pools["speech"].draw(rng)
            scene.add(sound, position, level)
            gap = rng.uniform(-0.25, 0.3) if rng.random() < 0.7 else rng.uniform(0.3, 1.2)
            position += max(len(sound.samples) + int(gap * SAMPLE_RATE), 10 * CELL)
        if rng.random() < 0.22:
            self._place(scene, self._sound(self.pools["speech"].draw(rng), rng), rng, rng.uniform(-12, -2))

    def _song(self, scene: Sound, rng: Generator) -> None:
        sung = rng.random() < 0.6
        if sung:
            song = self.songs[rng.integers(len(self.songs))]
            target = np.eye(len(LABELS), dtype=np.float32)[MUSIC]
            self._place(scene, _excerpt(song, sound_spans(song), target, rng, 3.5), rng)
        if not sung or rng.random() < 0.75:
            self._place(scene, self._sound(self.pools["music"].draw(rng), rng), rng, rng.uniform(-10, 3))
        if sung and rng.random() < 0.3:
            # Drums and voices from different clips stand in for a denser mix than any one has.
            self._place(scene, self._sound(self.pools["music"].draw(rng), rng), rng, rng.uniform(-10, 0))

    def _burst(self, rng: Generator) -> Sound:
        shares = np.array([BURST_SHARES[label] for label in self.bursts])
        label = self.bursts[rng.choice(len(shares), p=shares / shares.sum())]
        longest = rng.uniform(0.5, 1.2) if label in ("laugh", "cough") and rng.random() < 0.25 else 3.0
        burst = self._sound(self.pools[label].draw(rng), rng, longest)
        if label != "laugh" or rng.random() > 0.12:
            return burst
        crowd = Sound.silence(int(rng.uniform(120, 300)) * CELL)
        voices = int(rng.choice([2, 3, 5, 10]))
        for _ in range(voices):
            start = int(rng.uniform(0, 0.5) * len(crowd.samples))
            crowd.add(self._sound(self.pools[label].draw(rng), rng), start, rng.uniform(-6, 3) - 5 * np.log10(voices))
        return crowd

    def _sound(self, clip: Clip, rng: Generator, longest_seconds: float = 3.5) -> Sound:
        # Many of Sonic Pi's "sound effects" are instruments, so they say nothing about `music`.
        is_instrument = clip.group.startswith("sfx:sonicpi")
        target = np.eye(len(LABELS), dtype=np.float32)[MUSIC] / 2 if is_instrument else clip.target
        return _excerpt(clip.samples, clip.spans, target, rng, longest_seconds)

    def _place(self, scene: Sound, sound: Sound, rng: Generator, decibels: float = 0) -> None:
        slack = len(scene.samples) - len(sound.samples)
        scene.add(sound, int(rng.random() * slack), decibels)

    def _surround(self, scene: Sound, rng: Generator) -> None:
        """A room, a background, a microphone and a recorder."""
        if rng.random() < 0.4:
            scene.samples = effects.room(scene.samples, rng, self.rooms)
        if rng.random() < 0.10:
            self._place(scene, self._sound(self.pools["music"].draw(rng), rng), rng, rng.uniform(-22, -8))
        if rng.random() < 0.2:
            self._place(scene, self._sound(self.pools["other"].draw(rng), rng), rng, rng.uniform(-30, -10))
        if rng.random() < 0.7:
            scene.samples += effects.noise(len(scene.samples), rng) * effects.gain(rng.uniform(-55, -14))
        if rng.random() < 0.7:
            scene.samples = effects.microphone(scene.samples, rng, narrow_share=0.25)
        scene.samples = effects.recorder(scene.samples, rng).astype(np.float32)


def _excerpt(samples: Floats, spans: np.ndarray, target: Floats, rng: Generator, longest_seconds: float) -> Sound:
    """A part of a clip that has sound in it, at unit level, at another speed."""
    longest = int(longest_seconds * SAMPLE_RATE)
    # Some of the clip's own background comes along, so that it cannot be the cue.
    first = max(spans[0, 0] - int(rng.exponential(0.15) * SAMPLE_RATE), 0)
    last = min(spans[-1, 1] + int(rng.exponential(0.2) * SAMPLE_RATE), len(samples))
    if last - first > longest:
        start, end = spans[rng.integers(len(spans))]
        from_onset = rng.random() < 0.6
        first = max(start - 5 * CELL, 0) if from_onset else rng.integers(start, max(end - longest // 2, start) + 1)
        last = min(first + longest, last)
    speed = float(np.exp(np.clip(rng.normal(0, 0.08), -0.2, 0.2)))
    part = effects.change_speed(samples[first:last], speed)
    part = np.pad(part, (0, -len(part) % CELL))
    if rng.random() < 0.25:
        part = effects.microphone(part, rng, narrow_share=0.6)
    mixing.fade_ends(part, FADE)
    centres = first + (np.arange(len(part) // CELL) + 0.5) * CELL * speed
    active = mixing.sounding(spans, centres)
    return Sound(part / mixing.active_level(part, active), active[:, None] * target)
