"""For review: what else a head heard in each span."""

from collections import deque

import numpy as np

from earmark.features import Floats
from earmark.manifest import Head
from earmark.results import Score
from earmark.scoring import named_scores

LABELS_KEPT = 5


def best_labels(scores: Floats, head: Head) -> tuple[Score, ...]:
    return tuple(sorted(named_scores(scores, head), key=lambda score: -score.score)[:LABELS_KEPT])


class RecentScores:
    """The frames that spans not yet finished may still cover."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self._pieces: deque[tuple[int, Floats]] = deque()
        self._end = 0

    def add(self, scores: Floats) -> None:
        self._pieces.append((self._end, scores))
        self._end += len(scores)

    def forget_before(self, frame: int) -> None:
        while len(self._pieces) > 1 and self._pieces[1][0] <= frame:
            self._pieces.popleft()

    def best_between(self, first: int, last: int) -> tuple[Score, ...]:
        """By each label's highest score, as an event's score is."""
        parts = []
        for start, scores in reversed(self._pieces):
            parts.append(scores[max(first - start, 0) : max(last - start, 0)])
            if start <= first:
                break
        return best_labels(np.concatenate(parts).max(axis=0), self.head)
