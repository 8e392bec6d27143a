"""Lay the scores of overlapping windows on one grid of frames."""

import numpy as np

from earmark.features import Floats


class Overlap:
    """Lengths are in frames. Windows come in order, `hop` apart; only the last may be short."""

    def __init__(self, length: int, hop: int, labels: int, cross_fade: bool) -> None:
        """Where windows overlap they are cross-faded linearly, or else the higher score holds."""
        self.hop, self.cross_fade = hop, cross_fade
        rising = np.arange(1, length + 1, dtype=np.float32)
        self.fade = np.minimum(np.minimum(rising, rising[::-1]), length - hop + 1)[:, None]
        self.totals = np.zeros((length, labels), np.float32)
        self.weights = np.zeros((length, 1), np.float32)

    def push(self, scores: Floats) -> Floats:
        """Add a window's [frames, labels]; return the frames that no later window reaches."""
        count = len(scores)
        if self.cross_fade:
            self.totals[:count] += scores * self.fade[:count]
            self.weights[:count] += self.fade[:count]
        else:
            np.maximum(self.totals[:count], scores, out=self.totals[:count])
            self.weights[:count] = 1
        return self._take(self.hop)

    def finish(self) -> Floats:
        return self._take(len(self.totals))

    def _take(self, count: int) -> Floats:
        filled = np.count_nonzero(self.weights[:count])
        frames = self.totals[:filled] / self.weights[:filled]
        for buffer in (self.totals, self.weights):
            buffer[: len(buffer) - count] = buffer[count:]
            buffer[len(buffer) - count :] = 0
        return frames
