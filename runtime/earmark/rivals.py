"""Give one sound one name, where several labels of a head fire on it."""

from earmark.manifest import EventRule
from earmark.spans import Span, SpanJoiner


class Rivals:
    """A span loses if more than half of it lies within a higher span of a rival label."""

    def __init__(self, rule: EventRule) -> None:
        self.labels, self.min_length = set(rule.rivals), rule.min_length
        self._undecided: list[Span] = []
        self._contenders: list[Span] = []

    @property
    def undecided_starts(self) -> list[int]:
        return [span.start for span in self._undecided]

    def push(self, spans: list[Span], joiner: SpanJoiner | None) -> list[tuple[Span, Span | None]]:
        """Each span that nothing can overlap any more, with the one it lost to. At the end, `joiner` is None."""
        entering = [span for span in spans if span.label in self.labels and span.end - span.start >= self.min_length]
        self._undecided += entering
        self._contenders += entering
        horizon = joiner.earliest_unfinished(self.labels) if joiner else float("inf")
        # A span that starts past the middle of another cannot cover more than half of it.
        due = [span for span in self._undecided if span.start + span.end <= 2 * horizon]
        unfinished: list[Span] = []
        if joiner and joiner.hasty:
            due, unfinished = self._undecided, [span for span in joiner.unfinished() if span.label in self.labels]
        decided = [(span, self._winner_over(span, unfinished)) for span in due]
        self._undecided = [span for span in self._undecided if span not in due]
        still_needed = min([horizon, *self.undecided_starts])
        self._contenders = [span for span in self._contenders if span.end > still_needed]
        return [(span, None) for span in spans if span not in entering] + decided

    def _winner_over(self, span: Span, unfinished: list[Span]) -> Span | None:
        covering = [
            other
            for other in self._contenders + unfinished
            if other.peak > span.peak
            and 2 * (min(span.end, other.end) - max(span.start, other.start)) > span.end - span.start
        ]
        return max(covering, key=lambda other: (other.peak, -other.label), default=None)
