"""What rooms, microphones and lines do to a sound, drawn at random."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from earmark.features import Floats
from earmark_train.activity import SAMPLE_RATE

EQUALISER_HZ = [0, 120, 250, 500, 1000, 2000, 3500, 5500, 8000]


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


def change_speed(samples: Floats, speed: float) -> Floats:
    positions = np.arange(0, len(samples), speed)
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples), np.float32)


def microphone(samples: Floats, rng: Generator, narrow_share: float) -> Floats:
    """An uneven response, and in `narrow_share` of the draws a narrow band such as a telephone's."""
    size = fft.next_fast_len(len(samples), real=True)
    hz = fft.rfftfreq(size, 1 / SAMPLE_RATE).astype(np.float32)
    decibels = rng.normal(0, 3.5, len(EQUALISER_HZ)) + np.linspace(-1, 1, len(EQUALISER_HZ)) * rng.normal(0, 5)
    response = np.interp(hz, EQUALISER_HZ, 10 ** (decibels / 20)).astype(np.float32)
    if rng.random() < narrow_share:
        high = rng.uniform(3300, 4000) if rng.random() < 0.7 else rng.uniform(4000, 7600)
        response *= np.clip((high - hz) / rng.uniform(100, 500), 0, 1)
        if rng.random() < 0.4:
            response *= np.minimum(hz / rng.uniform(150, 400), 1) ** 3
    filtered: Floats = fft.irfft(fft.rfft(samples, size) * response, size)
    return filtered[: len(samples)]


def room(samples: Floats, rng: Generator, measured: list[Floats]) -> Floats:
    """Reverberation from a measured hall or a simulated small room, at the same level."""
    if rng.random() < 0.3:
        response = measured[rng.integers(len(measured))]
        tail = response[np.abs(response).argmax() :][:SAMPLE_RATE].copy()
    else:
        length = int(rng.uniform(0.15, 0.9) * SAMPLE_RATE)
        tail = rng.standard_normal(length, np.float32) * np.logspace(0, -3, length, dtype=np.float32)
        tail = signal.lfilter([1], [1, -rng.uniform(0, 0.7)], tail).astype(np.float32)
    tail[:40] = 0
    tail *= gain(rng.uniform(-14, 7)) / (np.linalg.norm(tail) + 1e-9)
    tail[0] = 1
    wet: Floats = signal.fftconvolve(samples, tail)[: len(samples)]
    return wet * (rms(samples) / rms(wet))


def noise(length: int, rng: Generator) -> Floats:
    """Steady noise of unit level, between white and a rumble, at times with mains hum."""
    steady = signal.lfilter([1], [1, -rng.choice([0, 0.6, 0.9, 0.97, 0.995])], rng.standard_normal(length))
    steady /= rms(steady)
    if rng.random() < 0.1:
        steady += np.sin(2 * np.pi * rng.choice([50, 60, 100, 120]) / SAMPLE_RATE * np.arange(length))
    result: Floats = steady.astype(np.float32)
    return result


def recorder(samples: Floats, rng: Generator) -> Floats:
    """A recording level, and at times clipping, compression or 8-bit samples."""
    samples = samples / (np.abs(samples).max() + 1e-9)
    draw = rng.random()
    if draw < 0.05:
        samples = np.clip(samples * rng.uniform(1.5, 5), -1, 1)
    elif draw < 0.10:
        samples = np.tanh(samples * rng.uniform(1.5, 4))
    elif draw < 0.16:
        steps = rng.uniform(15, 127)
        samples = np.round(samples * steps) / steps
    levelled: Floats = samples * gain(rng.uniform(-45, 0))
    return levelled
