"""Read the JSON of Whisper, its API, WhisperX, whisper.cpp and transformers' pipeline."""

import json
import math
import re
from dataclasses import replace
from typing import Any

from earmark.captions.cues import UNSPACED, Cue, Word, plain_words

# Where only words are given, cues are cut at these, to be of a size for subtitles.
LONGEST_CUE_CHARACTERS = 80
LONGEST_GAP_IN_CUE = 1.0
SENTENCE_ENDS = tuple(".?!\u3002\uff01\uff1f")
STARTS_UNSPACED = re.compile(f"[{UNSPACED}]")
LATEST_SECONDS = 10_000 * 3600


def read_whisper(text: str) -> list[Cue]:
    content = json.loads(text)
    content = {"segments": content} if not isinstance(content, dict) else content
    lists = [content.get(key) for key in ("segments", "chunks", "transcription", "words")]
    if all(found is None for found in lists):
        raise ValueError("it has no times; have Whisper write its segments or words")
    segments, loose = _items(lists[0] or lists[1] or lists[2]), _items(lists[3])
    if loose and not any(segment.get("words") for segment in segments):
        return _grouped(_punctuated(_words(loose), _text(content)))
    if segments and all(len(_text(item).split()) <= 1 and not item.get("words") for item in segments):
        return _grouped(_words(segments))
    return [cue for segment in segments if (cue := _cue(segment))]


def _items(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value or [], list) or not all(isinstance(item, dict) for item in value or []):
        raise ValueError("its segments and words must be lists of objects")
    return value or []


def _text(item: dict[str, Any]) -> str:
    if not isinstance(text := item.get("word", item.get("text")) or "", str):
        raise ValueError(f"{text!r:.40} is not text")
    return text


def _times(item: dict[str, Any]) -> tuple[float | None, float | None]:
    if isinstance(offsets := item.get("offsets"), dict):
        return _seconds(offsets.get("from"), per_second=1000), _seconds(offsets.get("to"), per_second=1000)
    pair = item["timestamp"] if isinstance(item.get("timestamp"), list) else [item.get("start"), item.get("end")]
    if len(pair) != 2:
        raise ValueError(f"{pair!r:.40} is not a start and an end")
    return _seconds(pair[0]), _seconds(pair[1])


def _seconds(value: object, per_second: int = 1) -> float | None:
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value):
        value = float(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    earliest, latest = -per_second, LATEST_SECONDS * per_second
    if isinstance(value, bool) or not isinstance(value, int | float) or not earliest <= value <= latest:
        raise ValueError(f"{value!r:.40} is not a time in seconds")
    return max(value / per_second, 0)


def _words(items: list[dict[str, Any]]) -> list[Word]:
    # Whisper puts a word's space before it, and none before the rest of "well-known". Others strip them all.
    spaces_given = any(_text(item).startswith(" ") for item in items)
    words: list[Word] = []
    for item in items:
        if text := " ".join(_text(item).split()):
            joined = not _text(item).startswith(" ") if spaces_given else STARTS_UNSPACED.match(text)
            words.append(Word(text, *_times(item), space="" if joined and words else " "))
    return words


def _cue(segment: dict[str, Any]) -> Cue | None:
    if not (words := _words(_items(segment.get("words"))) or plain_words(_text(segment))):
        return None
    return _around(words, *_times(segment))


def _around(words: list[Word], *edges: float | None) -> Cue:
    times = [time for time in (*edges, *(t for word in words for t in (word.start, word.end))) if time is not None]
    if not times:
        raise ValueError(f"the words from {words[0].text!r:.40} on have no times")
    return Cue(min(times), max(times), words)


def _punctuated(words: list[Word], text: str) -> list[Word]:
    """The API's words are bare, and only its full text has punctuation."""
    written = text.split()
    pairs = list(zip(words, written, strict=False))
    if len(written) == len(words) and all(word.text in full for word, full in pairs):
        return [replace(word, text=full) for word, full in pairs]
    return words


def _grouped(words: list[Word]) -> list[Cue]:
    groups: list[list[Word]] = []
    length = 0
    for word in words:
        last = groups[-1][-1] if groups else None
        ended = (
            last
            and word.start is not None
            and (
                last.text.endswith(SENTENCE_ENDS)
                or word.start - (last.end or word.start) > LONGEST_GAP_IN_CUE
                or length + len(word.text) > LONGEST_CUE_CHARACTERS
            )
        )
        if ended or not last:
            groups.append([])
            length = 0
        groups[-1].append(word)
        length += len(word.space + word.text)
    return [_around(group) for group in groups]
