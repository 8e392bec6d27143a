"""A sound's level and speed."""

import numpy as np

from earmark.features import Floats


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


def change_speed(samples: Floats, speed: float) -> Floats:
    positions = np.arange(0, len(samples), speed)
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples), np.float32)
