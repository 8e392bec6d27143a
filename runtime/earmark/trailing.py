"""Low latency: score the latest sound again at a short hop, and trust each window up to a margin from its end."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from earmark.features import Floats
from earmark.manifest import Head, Manifest
from earmark.scoring import activate
from earmark.windows import Window

# The hop grows with the window, so that a large model still keeps up with a microphone.
HOPS_IN_A_WINDOW = 11
# How much of what follows a frame the model hears before the frame's score is final.
MARGIN_SECONDS = 0.28


def trailing_windows(blocks: Iterable[Floats], manifest: Manifest, heads: list[Head]) -> Iterator[Window]:
    """The latest samples after each short hop, and at the end. The first windows are short."""
    length, frame = manifest.windowing.length, math.lcm(*(head.frame or 1 for head in heads))
    hop = max(length // HOPS_IN_A_WINDOW // frame, 1) * frame
    held: list[Floats] = []
    start = heard = 0
    end = hop
    for block in blocks:
        held.append(block)
        heard += len(block)
        if heard < end:
            continue
        samples = np.concatenate(held)
        while end <= heard:
            yield Window(start, samples[: end - start])
            end += hop
            passed = max(end - length - start, 0)
            samples, start = samples[passed:], start + passed
        held = [samples]
    if heard > end - hop:
        yield Window(start, np.concatenate(held))


class TrailingScores:
    """Stands in for `FrameScores`, on trailing windows."""

    def __init__(self, head: Head, manifest: Manifest) -> None:
        assert head.frame
        self.head, self.frame = head, head.frame
        margin = min(MARGIN_SECONDS * manifest.front_end.sample_rate, manifest.windowing.length / 2)
        self._margin = round(margin / self.frame)
        self._given = 0
        self._held = np.zeros((0, len(head.labels)), np.float32)

    def push(self, window: Window, logits: Floats) -> Floats:
        first = max(self._given - window.start // self.frame, 0)
        frames = np.arange(first, -(-len(window.samples) // self.frame))
        scores = activate(logits[np.minimum(frames, len(logits) - 1)], self.head)
        final = max(len(scores) - self._margin, 0)
        self._held = scores[final:]
        self._given += final
        return scores[:final]

    def finish(self) -> Floats:
        return self._held
