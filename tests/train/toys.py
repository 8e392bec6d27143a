"""Small labelled sets whose right answers are known, made of synthetic sounds."""

import csv
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

RATE = 16_000
KINDS = ("tone", "hiss", "clicks")


def sound(kind, seed, seconds=0.8, rate=RATE):
    rng, time = np.random.default_rng([seed, *kind.encode()]), np.arange(round(seconds * rate)) / rate
    noise = rng.standard_normal(len(time))
    pitch = 2 * np.pi * np.cumsum(rng.uniform(110, 330) * (1 + 0.05 * np.sin(rng.uniform(3, 9) * time))) / rate
    made = {
        "tone": sum(np.sin(n * pitch + rng.uniform(0, 6)) / n for n in range(1, 8)),
        "hiss": np.diff(noise, prepend=0),
        "clicks": lfilter([1], [1, -0.8], noise) * (time * rng.uniform(9, 14) % 1 < 0.15),
    }[kind]
    return (made / made.std() * 0.05).astype(np.float32)


def talk(seed, seconds=2.0, rate=RATE):
    """Syllables of a tone, with quiet at both ends and a faint background."""
    voice = sound("tone", seed, seconds, rate)
    voice *= np.abs(np.sin(np.linspace(0, round(4 * seconds) * np.pi, len(voice)))).astype(np.float32)
    return framed(voice, seed, rate)


def framed(samples, seed, rate=RATE):
    padded = np.pad(samples, rate // 4)
    return padded + np.random.default_rng(seed).normal(0, 2e-4, len(padded)).astype(np.float32)


def write(path, samples, rate=RATE):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


def table(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return Path(path)


def class_folders(folder, count=10):
    for kind in KINDS:
        for index in range(count):
            write(folder / kind / f"{index}.wav", sound(kind, index))
    return folder


def timed_scenes(folder, count=20, seconds=3.0, names=("hiss", "clicks")):
    """Each has one event at a known time, over a quiet tone. Every fifth has none."""
    rng, rows = np.random.default_rng(0), []
    for index in range(count):
        samples, kind = sound("tone", index, seconds) * 0.1, KINDS[1 + index % 2]
        start = round(rng.uniform(0.2, seconds - 1), 2)
        if index % 5:
            samples[round(start * RATE) :][: round(0.7 * RATE)] += sound(kind, index, 0.7)
        write(folder / f"{index}.wav", samples)
        rows.append([f"{index}.wav", *([start, round(start + 0.7, 2), names[index % 2]] if index % 5 else [""] * 3)])
    return table(folder / "events.csv", "path,start,end,label", rows)


def splicing_sources(folder, speakers=8, bursts=7, rate=RATE):
    """Half of the speakers are German. The first of each language has one utterance, and the others two."""
    rows = [
        [
            write(folder / "speech" / f"{speaker}-{take}.wav", talk(10 * speaker + take, 1.5, rate), rate),
            speaker,
            language,
        ]
        for speaker, language in zip(range(speakers), ("en", "de") * speakers, strict=False)
        for take in range(1 if speaker < 2 else 2)
    ]
    for kind in KINDS[1:]:
        for index in range(bursts):
            samples = sound(kind, index, 0.5, rate) * (1 + index) / 4
            write(folder / "bursts" / kind / f"{index}.wav", framed(samples, index, rate), rate)
    return table(folder / "speech.csv", "path,speaker,language", rows), folder / "bursts"
