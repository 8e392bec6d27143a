"""Timed text, whichever format it came in."""

import re
from dataclasses import dataclass

from earmark.errors import EarmarkError

# Chinese and Japanese are written without spaces, so there each character counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
CLOSING_MARKS = "\u3001-\u3003\u3009\u300b\u300d\u300f\uff01\uff09\uff0c\uff0e\uff1a\uff1b\uff1f"
PLAIN_WORD = re.compile(rf"(\s*)([{UNSPACED}][{CLOSING_MARKS}]*|[^\s{UNSPACED}]+)")


class TranscriptError(EarmarkError):
    """A transcript is missing or cannot be read."""


@dataclass(frozen=True, slots=True)
class Word:
    """Times are in seconds, or None where the transcript does not give them."""

    text: str
    start: float | None = None
    end: float | None = None
    # What stands before it: a space, a line break or nothing.
    space: str = " "
    # As the file had it, with its tags.
    markup: str | None = None
    # False for what belongs in running text but not in subtitles.
    shown: bool = True


@dataclass(frozen=True, slots=True)
class Cue:
    start: float
    end: float
    words: list[Word]
    # WebVTT's position and alignment.
    settings: str = ""


@dataclass(frozen=True)
class Caption:
    """A transcript, with or without its bursts. `kind` is "json", "srt", "vtt", or "text" for plain text."""

    cues: list[Cue]
    kind: str

    @property
    def text(self) -> str:
        """On one line."""
        return " ".join("".join(word.space + word.text for cue in self.cues for word in cue.words).split())


def plain_words(text: str) -> list[Word]:
    found = PLAIN_WORD.findall(text.strip())
    return [Word(word, space=" " if space or not index else "") for index, (space, word) in enumerate(found)]
