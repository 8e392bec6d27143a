"""Join frame scores into spans, as they arrive.

A run is a stretch above a label's `off` threshold; it counts if it rises above `on`.
Runs at most `merge_gap` frames apart are joined into a span.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from earmark.features import Floats
from earmark.manifest import EventRule


@dataclass
class Span:
    """From frame `start` up to, and without, frame `end`."""

    label: int
    start: int
    end: int
    peak: float


class SpanJoiner:
    def __init__(self, rule: EventRule, hasty: bool = False) -> None:
        """If `hasty`, a span does not wait to see whether the run after it will count."""
        self.hasty = hasty
        self.on, self.off = np.array(rule.on, np.float32), np.array(rule.off, np.float32)
        self.merge_gap = rule.merge_gap
        self.position = 0
        self._open_runs: dict[int, Span] = {}
        self._waiting: dict[int, Span] = {}

    def earliest_unfinished(self, labels: Container[int] | None = None) -> int:
        """No span still to come, of these labels or of any, starts before this frame."""
        spans = (*self._open_runs.values(), *self._waiting.values())
        return min([self.position, *(span.start for span in spans if labels is None or span.label in labels)])

    def unfinished(self) -> list[Span]:
        """The spans that count already and may still grow, as they stand."""
        return [span for span in (*self._open_runs.values(), *self._waiting.values()) if self._counts(span)]

    def push(self, scores: Floats) -> list[Span]:
        """Take the next [frames, labels]; return the spans that can no longer grow."""
        if not len(scores):
            return []
        offset, self.position = self.position, self.position + len(scores)
        found = self._runs(scores, offset)
        finished = []
        for label in sorted({*found, *self._open_runs}):
            runs = found.get(label, [])
            if earlier := self._open_runs.pop(label, None):
                if runs and runs[0].start == offset:
                    runs[0].start, runs[0].peak = earlier.start, max(earlier.peak, runs[0].peak)
                else:
                    runs.insert(0, earlier)
            if runs[-1].end == self.position:
                self._open_runs[label] = runs.pop()
            for run in runs:
                finished += self._close(run)
        for label, span in list(self._waiting.items()):
            after = self._open_runs.get(label)
            next_start = after.start if after and (not self.hasty or self._counts(after)) else self.position
            if next_start - span.end > self.merge_gap:
                finished.append(self._waiting.pop(label))
        return finished

    def finish(self) -> list[Span]:
        finished = [span for run in self._open_runs.values() for span in self._close(run)]
        return finished + list(self._waiting.values())

    def _runs(self, scores: Floats, offset: int) -> dict[int, list[Span]]:
        above = np.zeros((scores.shape[1], len(scores) + 2), bool)
        np.greater(scores.T, self.off[:, None], out=above[:, 1:-1])
        labels, edges = (each.tolist() for each in np.nonzero(above[:, 1:] != above[:, :-1]))
        runs: dict[int, list[Span]] = {}
        for label, start, end in zip(labels[::2], edges[::2], edges[1::2], strict=True):
            run = Span(label, offset + start, offset + end, float(scores[start:end, label].max()))
            runs.setdefault(label, []).append(run)
        return runs

    def _counts(self, run: Span) -> bool:
        return bool(run.peak > self.on[run.label])

    def _close(self, run: Span) -> list[Span]:
        if not self._counts(run):
            return []
        earlier = self._waiting.get(run.label)
        if earlier and run.start - earlier.end <= self.merge_gap:
            earlier.end, earlier.peak = run.end, max(earlier.peak, run.peak)
            return []
        self._waiting[run.label] = run
        return [earlier] if earlier else []
