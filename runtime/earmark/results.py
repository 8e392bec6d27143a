"""What a model returns."""

from dataclasses import dataclass, field

from earmark.features import Floats


@dataclass(frozen=True)
class Score:
    label: str
    score: float
    family: str
    description: str | None = None
    # As in Event.
    model: str | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Event:
    """Times are in seconds. `score` is the event's highest."""

    start: float
    end: float
    label: str
    family: str
    score: float
    # The best labels, where a classifier named the span or `explain` asked for them.
    top: tuple[Score, ...] = ()
    # Why the span is no event. None for those that are.
    reason: str | None = None
    # Set where the results of several models, or of each channel (from 1), are merged.
    model: str | None = None
    channel: int | None = None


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


@dataclass(frozen=True, eq=False)
class Embedding:
    """What `earmark embed` writes for a file."""

    vector: Floats
    warning: str | None = None
