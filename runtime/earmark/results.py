"""What a model returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    label: str
    score: float
    family: str
    description: str | None = None


@dataclass(frozen=True)
class Event:
    """Times are in seconds. `score` is the event's highest."""

    start: float
    end: float
    label: str
    family: str
    score: float
    # The best labels, where a classifier named the span.
    top: tuple[Score, ...] = ()
    # Why the span is no event. None for those that are.
    reason: str | None = None


@dataclass(frozen=True)
class Timeline:
    """Events in order of their start. `warning` is set if the file was truncated or damaged."""

    duration: float
    events: list[Event]
    dropped: list[Event] = field(default_factory=list)
    warning: str | None = None


@dataclass(frozen=True)
class Classification:
    """Every label's score for a whole clip, best first."""

    duration: float
    scores: list[Score]
    warning: str | None = None

    def top(self, count: int = 5) -> list[Score]:
        return self.scores[:count]

    def __getitem__(self, label: str) -> float:
        return {score.label: score.score for score in self.scores}[label]
