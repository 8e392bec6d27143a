"""The sound around each mistake, for the report."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from earmark import AudioError
from earmark.audio import Recording
from earmark.features import Floats
from earmark.review.media import RATE
from earmark_train.evaluation.results import Mistake

CONTEXT_SECONDS = 1.0
LONGEST_SECONDS = 15.0


def stretch_of(mistake: Mistake) -> tuple[float, float]:
    start, end = mistake.span or (0.0, LONGEST_SECONDS)
    first = max(start - CONTEXT_SECONDS, 0.0)
    return first, min(end + CONTEXT_SECONDS, first + LONGEST_SECONDS)


def excerpts(mistakes: Sequence[Mistake]) -> list[Floats]:
    """Empty where a recording is not at hand. Each is decoded once, as it may last hours and hold every mistake."""
    found: dict[Mistake, Floats] = {}
    for path in {mistake.path for mistake in mistakes}:
        own = [mistake for mistake in mistakes if mistake.path == path]
        found.update(zip(own, _cut(path, list(map(stretch_of, own))), strict=True))
    return [found[mistake] for mistake in mistakes]


def _cut(path: Path, stretches: list[tuple[float, float]]) -> list[Floats]:
    places = [(round(start * RATE), round(end * RATE)) for start, end in stretches]
    parts: list[list[Floats]] = [[np.zeros(0, np.float32)] for _ in places]
    position = 0
    with suppress(AudioError):
        for block in Recording(path, RATE):
            for own, (start, end) in zip(parts, places, strict=True):
                if start - len(block) < position < end:
                    own.append(block[max(start - position, 0) : end - position])
            position += len(block)
            if all(end <= position for _, end in places):
                break
    return [np.concatenate(own) for own in parts]
