"""One row: speech A, a gap, a burst, a gap, speech B."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from earmark.features import Floats
from earmark_train import mixing
from earmark_train.splicing.settings import Settings
from earmark_train.splicing.sources import Source

FADE_SECONDS = 0.01
SPEECH_DBFS = -26.0
HIGHEST_PEAK = 0.98
# A speaker's only utterance is parted at its quietest pause of this length, in its middle third.
PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Part:
    """A stretch of a source, and where it starts in the row. All in samples."""

    first: int
    last: int
    place: int

    @property
    def end(self) -> int:
        return self.place + self.last - self.first


@dataclass(frozen=True, eq=False)
class Row:
    samples: Floats
    a: Part
    b: Part
    burst: Part | None
    # Where the burst sounds, without the quiet between it and its cuts.
    span: tuple[int, int] | None
    level_db: float


def assemble(a: Source, b: Source, burst: Source | None, settings: Settings, rng: Generator) -> Row:
    """`b` may be `a` itself."""
    rate, fade = a.rate, round(FADE_SECONDS * a.rate)
    gaps = [round(rng.uniform(*settings.gap_seconds) * rate) for _ in range(2)]
    level_db = round(float(rng.uniform(*settings.level_db)), 2)
    first, second = _speech_cuts(a, b, settings.speech_seconds)
    before = Part(*first, 0)
    middle, span = None, None
    if burst:
        # Cuts move outwards only, so that they take nothing off a short burst.
        start, end = burst.sound
        middle = Part(burst.cut_near(start, latest=start), burst.cut_near(end, earliest=end), before.end + gaps[0])
        span = middle.place + start - middle.first, middle.place + end - middle.first
    after = Part(*second, (middle.end if middle else before.end + gaps[0]) + gaps[1])

    track, ramp = np.zeros(after.end, np.float32), mixing.equal_power_ramp(fade)

    def add(piece: Floats, place: int, decibels: float = 0) -> None:
        mixing.fade_ends(piece, ramp[: len(piece)])
        mixing.mix_in(track, piece, place, SPEECH_DBFS + decibels)

    parts = [(a, before, 0.0), *([(burst, middle, level_db)] if burst and middle else []), (b, after, 0.0)]
    levels = [source.level(part.first, part.last) for source, part, _ in parts]
    for (source, part, decibels), level in zip(parts, levels, strict=True):
        add(source.samples[part.first : part.last] / level, part.place, decibels)
    for left, right in ((before, middle), (middle, after)) if middle else ((before, after),):
        start, end = max(left.end - fade, 0), min(right.place + fade, len(track))
        source, level = (a, levels[0]) if left is before else (b, levels[-1])
        add(source.room_tone(end - start, level, rng), start)
    track *= HIGHEST_PEAK / max(float(np.abs(track).max()), HIGHEST_PEAK)
    return Row(track, before, after, middle, span, level_db)


def _speech_cuts(a: Source, b: Source, seconds: float | None) -> tuple[tuple[int, int], tuple[int, int]]:
    (a_start, a_end), (b_start, b_end) = a.sound, b.sound
    if a is b:
        third = (a_end - a_start) // 3
        a_end = b_start = a.quietest(a_start + third, a_end - third, (a_start + a_end) // 2, PAUSE_SECONDS)
        a_end = b_start = _cut(a, a_end, a_start, b_end)
    if seconds:
        a_start, b_end = max(a_start, a_end - round(seconds * a.rate)), min(b_end, b_start + round(seconds * b.rate))
    a_middle, b_middle = (a_start + a_end) // 2, (b_start + b_end) // 2
    a_last = a_end if a is b else a.cut_near(a_end, earliest=a_middle + 1)
    b_first = b_start if a is b else b.cut_near(b_start, latest=b_middle)
    return (a.cut_near(a_start, latest=a_middle), a_last), (b_first, b.cut_near(b_end, earliest=b_middle + 1))


def _cut(source: Source, join: int, start: int, end: int) -> int:
    """With some of the sound left on each side."""
    margin = (end - start) // 4
    return source.cut_near(join, start + margin, end - margin)
