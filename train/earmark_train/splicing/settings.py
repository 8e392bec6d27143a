"""A user's choices for a corpus. The defaults are those of LAION's study of spliced bursts."""

from dataclasses import dataclass

from earmark import OptionError

LONGEST_GAP_SECONDS = 10.0
WIDEST_LEVEL_DB = 60.0
SHORTEST_SIDE_SECONDS = 0.5


@dataclass(frozen=True)
class Settings:
    # For each class. Without it, each burst is used once.
    rows: int | None = None
    most_reuse: int = 10
    # Rows with two gaps and no burst, so that a join cannot become the cue.
    plain_rows: int = 0
    gap_seconds: tuple[float, float] = (0.08, 0.4)
    level_db: tuple[float, float] = (-5.0, 2.0)
    # On each side of the burst. Without it, whole utterances.
    speech_seconds: float | None = None
    sample_rate: int = 16_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.gap_seconds[0] <= self.gap_seconds[1] <= LONGEST_GAP_SECONDS:
            raise OptionError(
                f"the gap must be the shortest and then the longest, up to {LONGEST_GAP_SECONDS:g} seconds"
            )
        if not -WIDEST_LEVEL_DB <= self.level_db[0] <= self.level_db[1] <= WIDEST_LEVEL_DB:
            raise OptionError(f"the level must be the lowest and then the highest, within {WIDEST_LEVEL_DB:g} dB of 0")
        if self.speech_seconds is not None and not SHORTEST_SIDE_SECONDS <= self.speech_seconds < float("inf"):
            raise OptionError(f"each side needs at least {SHORTEST_SIDE_SECONDS:g} s of speech")
