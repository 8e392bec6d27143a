"""Cut a stream of blocks into overlapping windows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from earmark.features import Floats
from earmark.manifest import Windowing


class Window(NamedTuple):
    start: int
    samples: Floats


def cut_windows(blocks: Iterable[Floats], windowing: Windowing) -> Iterator[Window]:
    """Full windows as soon as they are there, then a short one if any sample is still unheard."""
    held: list[Floats] = []
    start = count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count < windowing.length:
            continue
        samples = np.concatenate(held)
        while len(samples) >= windowing.length:
            yield Window(start, samples[: windowing.length])
            samples, start = samples[windowing.hop :], start + windowing.hop
        held, count = [samples], len(samples)
    if count > (windowing.length - windowing.hop if start else 0):
        yield Window(start, np.concatenate(held))


def pad_window(samples: Floats, windowing: Windowing) -> Floats:
    length = max(len(samples), windowing.minimum)
    missing = length + -length % windowing.multiple - len(samples)
    return np.pad(samples, (0, missing)) if missing else samples
