"""Put bursts and pauses between a transcript's words.

A burst stands before the first word that starts at or after its midpoint, or else at the end.
A gap between words that holds no burst becomes a pause, if it is long enough.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from earmark.captions.cues import Caption, Cue, Word
from earmark.results import Event
from earmark.writers.report import printable

SHORTEST_PAUSE_SECONDS = 0.3
# Times are decimal fractions, which floats hold only nearly.
TOLERANCE = 1e-6
# The words themselves, and the families of AudioSet's sounds that no voice makes.
NOT_BURSTS = frozenset(
    """speech singing music human_sounds animal natural_sounds sounds_of_things source_ambiguous_sounds
    channel_environment_and_background""".split()  # noqa: SIM905
)

Stretch = tuple[float, float]


def is_burst(event: Event) -> bool:
    return not {event.label.casefold(), event.family.casefold()} & NOT_BURSTS


def weave(transcript: Caption, bursts: Iterable[Event], pauses: bool = True) -> Caption:
    """The transcript with `bursts` in it. One that lies between two cues gets a cue of its own."""
    distinct = _distinct(bursts)
    taken = _Taken(distinct)
    waiting = deque(sorted(distinct, key=_midpoint))
    cues: list[Cue] = []
    last_cue: Cue | None = None
    last_end: float | None = None

    def place_outside(burst: Event) -> None:
        if last_cue and _midpoint(burst) < last_cue.end:
            last_cue.words.append(_word(burst))
        else:
            cues.append(Cue(burst.start, burst.end, [_word(burst)]))

    for cue in transcript.cues:
        words: list[Word] = []
        for index, (word, (start, end)) in enumerate(zip(cue.words, _word_times(cue, taken), strict=True)):
            marks, silent = [], pauses and last_end is not None
            while waiting and _midpoint(waiting[0]) <= start + TOLERANCE:
                burst, silent = waiting.popleft(), False
                if index or _midpoint(burst) >= cue.start:
                    marks.append(_word(burst))
                else:
                    place_outside(burst)
            if silent and (gap := start - (last_end or 0)) >= SHORTEST_PAUSE_SECONDS - TOLERANCE:
                # Between subtitles, the empty screen is the pause.
                marks.append(Word(f"[pause {gap:.1f}s]", shown=index > 0))
            words += [*marks, replace(word, space=word.space or " ") if marks else word]
            last_end = max(end, last_end or 0)
        cues.append(last_cue := replace(cue, words=words))
    for burst in waiting:
        place_outside(burst)
    return Caption(cues, transcript.kind)


def _distinct(bursts: Iterable[Event]) -> list[Event]:
    """In order of their start. One sound that several channels or models report is written once."""
    merged: list[Event] = []
    latest: dict[str, int] = {}
    for burst in sorted(bursts, key=lambda event: event.start):
        index = latest.get(label := burst.label.casefold())
        if index is not None and burst.start < merged[index].end:
            merged[index] = replace(merged[index], end=max(merged[index].end, burst.end))
        else:
            latest[label] = len(merged)
            merged.append(burst)
    return merged


def _midpoint(event: Event) -> float:
    return (event.start + event.end) / 2


def _word(burst: Event) -> Word:
    return Word(f"({printable(burst.label)})", burst.start, burst.end)


class _Taken:
    """The time that bursts take up."""

    def __init__(self, bursts: list[Event]) -> None:
        self._starts = [burst.start for burst in bursts]
        self._reach = list(accumulate((burst.end for burst in bursts), max))

    def free(self, start: float, end: float) -> list[Stretch]:
        """The rest of a stretch; or all of it where little is left, as the words must then be spoken through them."""
        stretches, reached = [], start
        for index in range(bisect_right(self._reach, start), bisect_left(self._starts, end)):
            stretches.append((reached, self._starts[index]))
            reached = self._reach[index]
        stretches = [(a, b) for a, b in [*stretches, (reached, end)] if a < b]
        return stretches if sum(b - a for a, b in stretches) > (end - start) / 10 else [(start, end)]


def _word_times(cue: Cue, taken: _Taken) -> Iterator[Stretch]:
    """Words with no time of their own share that between their neighbours, by their length."""
    anchors = sorted({0, *(index for index, word in enumerate(cue.words) if word.start is not None)})
    for first, last in pairwise([*anchors, len(cue.words)]):
        words = cue.words[first:last]
        start = cue.start if words[0].start is None else words[0].start
        limit = cue.end if last == len(cue.words) else cue.words[last].start or 0
        if words[0].end is not None:
            yield start, words[0].end
            start, words = words[0].end, words[1:]
        if words:
            starts = list(_spread(words, taken.free(start, max(limit, start))))
            if words[0].start is not None:
                starts[0] = words[0].start
            yield from pairwise([*starts, max(limit, start)])


def _spread(words: list[Word], stretches: list[Stretch]) -> Iterator[float]:
    """Each word's start. A word belongs to the stretch that holds its middle."""
    sizes = [len(unicodedata.normalize("NFC", word.text)) + 1 for word in words]
    ends = list(accumulate(end - start for start, end in stretches))
    pace = ends[-1] / sum(sizes)
    for size, reached in zip(sizes, accumulate(sizes), strict=True):
        index = min(bisect_left(ends, (reached - size / 2) * pace), len(ends) - 1)
        start, end = stretches[index]
        yield max(end - (ends[index] - (reached - size) * pace), start)
