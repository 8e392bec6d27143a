"""The last stage's scenes: many are one clip as it was recorded, and bursts are rarer, as they are in real sound."""

import numpy as np
from numpy.random import Generator

from earmark_train import effects
from earmark_train.activity import CELL
from earmark_train.voice.corpus import Clip
from earmark_train.voice.scenes import BURST_SHARES, SceneMaker, Sound

SPEECH_SHARE, BURST_SHARE, OTHER_SHARE = 0.33, 0.12, 0.05


class PlainSceneMaker(SceneMaker):
    def make(self, length: int, rng: Generator) -> Sound:
        draw = rng.random()
        if draw >= SPEECH_SHARE + BURST_SHARE + OTHER_SHARE:
            scene = super().make(length, rng)
        else:
            shares = np.array([BURST_SHARES[label] for label in self.bursts])
            label = "speech" if draw < SPEECH_SHARE else "other"
            if draw >= SPEECH_SHARE + OTHER_SHARE:
                label = self.bursts[rng.choice(len(shares), p=shares / shares.sum())]
            scene = _as_recorded(self.pools[label].draw(rng), length, rng)
            if rng.random() < 0.3:
                scene.samples = effects.room(scene.samples, rng, self.rooms)
            if rng.random() < 0.5:
                scene.samples = effects.microphone(scene.samples, rng, narrow_share=0.25)
        if rng.random() < 0.15:
            # A distant microphone hears the room nearly as loud as the voices.
            level = effects.rms(scene.samples) * effects.gain(rng.uniform(-15, 3))
            scene.samples = scene.samples + effects.noise(length, rng) * level
        return scene


def _as_recorded(clip: Clip, length: int, rng: Generator) -> Sound:
    """With the clicks, breaths and room before and after the sound, which mixed scenes cut off."""
    speed = float(np.exp(rng.uniform(-0.2, 0.2)))
    samples = effects.change_speed(clip.samples, speed)
    samples = np.pad(samples, (0, -len(samples) % CELL))
    centres = (np.arange(len(samples) // CELL) + 0.5) * CELL * speed
    active = np.searchsorted(clip.spans.ravel(), centres) % 2 == 1
    scene = Sound.silence(length)
    # A third of the windows hold the clip's very start, and a third its very end.
    place = np.clip(rng.uniform(-1, 2), 0, 1)
    scene.add(Sound(samples, active[:, None] * clip.target), int(place * (length - len(samples))))
    return scene
