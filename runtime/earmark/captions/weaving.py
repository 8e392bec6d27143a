"""Put bursts and pauses between a transcript's words.

A burst stands before the first word that starts at or after its midpoint, or else at the end.
A gap between words that holds no burst becomes a pause, if it is long enough.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from earmark.captions.cues import Caption, Cue, TranscriptError, Word
from earmark.captions.word_times import Stretch, Taken, word_times
from earmark.results import Event
from earmark.writers.report import printable

SHORTEST_PAUSE_SECONDS = 0.3
# As long as Whisper's longest segment. Over more, an estimate drifts by whole sentences.
LONGEST_UNTIMED_SECONDS = 30
# Times are decimal fractions, which floats hold only nearly.
TOLERANCE = 1e-6
# The words themselves, and the families of AudioSet's sounds that no voice makes.
NOT_BURSTS = frozenset(
    """speech singing music human_sounds animal natural_sounds sounds_of_things source_ambiguous_sounds
    channel_environment_and_background""".split()  # noqa: SIM905
)


def is_burst(event: Event) -> bool:
    return not {event.label.casefold(), event.family.casefold()} & NOT_BURSTS


def weave(transcript: Caption, bursts: Iterable[Event], pauses: bool = True, heard: Iterable[Event] = ()) -> Caption:
    """The transcript with `bursts` in it. One that lies between two cues gets a cue of its own.

    Plain text has no times, and is laid over the speech in `heard`, which is all of the recording's events.
    """
    silences: list[Stretch] = []
    if transcript.kind == "text":
        transcript, silences = _over_speech(transcript, heard)
        bursts = (burst for burst in bursts if not _is_speech(burst))
    distinct = _distinct(bursts)
    taken = Taken([*silences, *((burst.start, burst.end) for burst in distinct)])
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
        for index, (word, (start, end)) in enumerate(zip(cue.words, word_times(cue, taken), strict=True)):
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


def _over_speech(transcript: Caption, heard: Iterable[Event]) -> tuple[Caption, list[Stretch]]:
    """With the silences within that speech."""
    if not (speech := _distinct(filter(_is_speech, heard))):
        raise TranscriptError("its transcript has no times, and no speech was found; with --only, name speech too")
    start, end = speech[0].start, speech[-1].end
    if end - start > LONGEST_UNTIMED_SECONDS:
        limit = f"plain text does for {LONGEST_UNTIMED_SECONDS} s of speech, and it has {end - start:.0f} s"
        raise TranscriptError(f"{limit}; give Whisper's JSON, SRT or WebVTT")
    cues = [replace(cue, start=start, end=end) for cue in transcript.cues]
    return replace(transcript, cues=cues), [(before.end, after.start) for before, after in pairwise(speech)]


def _is_speech(event: Event) -> bool:
    return event.label.casefold() == "speech"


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
