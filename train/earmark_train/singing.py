"""Stand-in singing: speech with its vowels held and moved onto a melody."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from earmark.features import Floats
from earmark_train.activity import SAMPLE_RATE

FRAME = 512
HOP = 128
ENVELOPE_COEFFICIENTS = 30
MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14])


def sing(speech: Floats, rng: Generator) -> Floats:
    """Keep the speech's spectral envelope, and drive it with a sung pitch."""
    spectrum = _stft(speech) + 1e-7
    power = np.abs(spectrum) ** 2
    loudness = power.sum(axis=0)
    low_share = power[: FRAME // 8].sum(axis=0) / loudness
    voicing = ndimage.uniform_filter1d(((low_share > 0.75) & (loudness > loudness.max() / 200)) * 1.0, 3)

    # Each syllable's loudest moment is held, and starts a new note.
    syllables = signal.find_peaks(ndimage.gaussian_filter1d(loudness * voicing, 2), distance=15)[0]
    durations = 1 + 0.5 * voicing
    for syllable in syllables:
        durations[max(syllable - 2, 0) : syllable + 3] += rng.choice([1, 3, 6, 12, 25])
    ends = np.cumsum(durations)
    source = np.interp(np.arange(int(ends[-1])), ends, np.arange(len(ends)))

    note_of_frame = np.searchsorted((syllables[1:] + syllables[:-1]) / 2, source)
    voice = _stft(_glottis(note_of_frame, rng))[:, : len(source)]
    breath = _stft(rng.standard_normal(len(source) * HOP))[:, : len(source)]
    voiced = np.interp(source, np.arange(len(ends)), voicing) * rng.uniform(0.8, 0.99)

    cepstrum = fft.irfft(np.log(ndimage.uniform_filter1d(power, 5, axis=0) + 1e-12) / 2, axis=0)
    cepstrum[ENVELOPE_COEFFICIENTS:-ENVELOPE_COEFFICIENTS] = 0
    envelope = fft.rfft(cepstrum, axis=0).real
    before, share = source.astype(int), source % 1
    held = envelope[:, before] * (1 - share) + envelope[:, np.minimum(before + 1, len(ends) - 1)] * share
    sung = np.exp(held) * (voice * voiced + breath * (1 - voiced))
    samples: Floats = signal.istft(sung, nperseg=FRAME, noverlap=FRAME - HOP)[1].astype(np.float32)
    return samples


def _stft(samples: NDArray[np.floating]) -> NDArray[np.complex128]:
    spectrum: NDArray[np.complex128] = signal.stft(samples, nperseg=FRAME, noverlap=FRAME - HOP)[2]
    return spectrum


def _glottis(note_of_frame: NDArray[np.intp], rng: Generator) -> NDArray[np.float64]:
    """A band-limited pulse train that glides between notes, with vibrato and drift."""
    degrees = np.abs(np.cumsum(rng.integers(-2, 3, note_of_frame.max() + 1)) + 3) % len(MAJOR_SCALE)
    semitones = ndimage.gaussian_filter1d(MAJOR_SCALE[degrees][note_of_frame] * 1.0, rng.uniform(1.5, 5))
    seconds = np.arange(len(semitones)) * HOP / SAMPLE_RATE
    semitones += rng.uniform(0, 0.7) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * seconds)
    semitones += ndimage.gaussian_filter1d(rng.normal(0, 0.6, len(semitones)), 5)
    hz = np.repeat(95 * 2 ** (rng.uniform(0, 1.8) + semitones / 12), HOP)
    half_phase = np.pi * np.cumsum(hz) / SAMPLE_RATE + 0.1
    harmonics = np.floor(SAMPLE_RATE / 2 / hz)
    pulses: NDArray[np.float64] = np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1
    pulses /= np.sqrt(2 * harmonics)
    return pulses
