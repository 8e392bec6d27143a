"""Levelling, fading and adding sounds: what spliced corpora and the built-in model's scenes are both made with."""

import numpy as np
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_train.effects import gain, rms


def sounding(spans: NDArray[np.int64], positions: NDArray[np.number]) -> NDArray[np.bool_]:
    """Whether each position lies in one of the spans."""
    inside: NDArray[np.bool_] = np.searchsorted(spans.ravel(), positions) % 2 == 1
    return inside


def active_level(samples: Floats, active: NDArray[np.bool_]) -> float:
    """The RMS without the pauses. `active` has a flag for each of a number of equal cells."""
    return rms(samples.reshape(len(active), -1)[active] if active.any() else samples)


def fade_ends(samples: Floats, ramp: Floats) -> None:
    samples[: len(ramp)] *= ramp
    samples[-len(ramp) :] *= ramp[::-1]


def equal_power_ramp(length: int) -> Floats:
    """Its square and that of its mirror image add up to one."""
    return np.sin((np.arange(length) + 0.5) / length * np.pi / 2).astype(np.float32)


def mix_in(track: Floats, part: Floats, start: int, decibels: float = 0) -> None:
    track[start : start + len(part)] += part * gain(decibels)
