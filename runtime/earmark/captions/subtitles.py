"""Read SRT and WebVTT."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from earmark.captions.cues import CLOSING_MARKS, UNSPACED, Cue, Word

TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,6}))?"
TIMING = re.compile(rf"\s*{TIME}\s*--+>\s*{TIME}(\s.*)?")
LOOKS_LIKE_TIMING = re.compile(r"\s*-?\d+:\d[\d:.,]*\s*[-\u2013\u2014]*[>\u2192]|[^>]*-->\s*-?\d+:\d")
TAG = r"</?[A-Za-z\d][^<>\n]{0,200}>|\{\\[^{}\n]{0,200}\}"
TAGS = re.compile(TAG)
LEADING_TAGS = re.compile(f"(?:{TAG})*")
WORD_TIME = re.compile(f"<{TIME}>")
MARKED_WORD = re.compile(rf"(\s*)((?:{TAG})*[{UNSPACED}][{CLOSING_MARKS}]*|(?:{TAG}|[^\s{UNSPACED}])+)")
NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


def read_subtitles(text: str, is_vtt: bool) -> list[Cue]:
    cues = []
    # Automatic captions that time each word show every line again above the next.
    rolling, shown = is_vtt and bool(WORD_TIME.search(text)), ""
    for number, timing, lines in _blocks(text, is_vtt):
        start, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:8])
        if end < start:
            raise ValueError(f"line {number}: the cue ends before it starts")
        if rolling and lines:
            repeated = lines[0] == shown
            shown, lines = TAGS.sub("", lines[-1]).strip(), lines[repeated:]
        if words := _words("\n".join(lines), is_vtt):
            cues.append(Cue(start, end, words, (timing[9] or "").rstrip()))
    return cues


def _blocks(text: str, is_vtt: bool) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Each timing with its line's number and its text. Editors lose and add blank lines, so those decide little."""
    lines = [line.strip() for line in re.split(r"\r{0,3}\n|\r", text.replace("\ufeff", "").rstrip("\x1a\0"))]
    timings = []
    for index, line in enumerate(lines):
        if timing := TIMING.fullmatch(line):
            timings.append((index, timing))
        elif LOOKS_LIKE_TIMING.match(line):
            raise ValueError(f"line {index + 1}: cannot read the times in {line!r:.60}")
    if not timings and not is_vtt and any(lines):
        raise ValueError("it has no times; give Whisper's JSON, SRT or WebVTT")
    for (index, timing), following in zip(timings, [index for index, _ in timings[1:]] + [None], strict=False):
        body = lines[index + 1 : following]
        # The line above the next timing is that cue's number or name.
        if following and body and (body[-1].isdecimal() or (is_vtt and body[-2:-1] == [""])):
            body.pop()
        elif following and not is_vtt and len(body) > 2 and body[-2].isdecimal() and body[-3] == body[-1] == "":
            del body[-2:]
        if is_vtt:
            ends = (i for i, line in enumerate(body) if i and not body[i - 1] and NOT_A_CUE.match(line))
            body = body[: next(ends, None)]
        yield index + 1, timing, list(filter(None, body))


def _words(text: str, is_vtt: bool) -> list[Word]:
    # Each word, with its own markup and the tags that stand alone before and after it.
    words: list[tuple[Word, list[str]]] = []
    tags: list[str] = []
    start = None
    for space, markup in MARKED_WORD.findall(text):
        leading = LEADING_TAGS.match(markup)
        assert leading
        start = _last_time(leading[0]) or start
        plain = TAGS.sub("", markup)
        # An entity may stand for a line break, and two of those would end the cue.
        if plain := " ".join(html.unescape(plain).split()) if is_vtt else plain:
            space = "\n" if "\n" in space else " " if space or tags or not words else ""
            words.append((Word(plain, start, None, space), [*tags, markup]))
            start, tags = _last_time(markup[leading.end() :]), []
        else:
            (words[-1][1] if words and markup.startswith("</") else tags).append(markup)
    return [replace(word, markup="".join(markups)) for word, markups in words]


def _last_time(markup: str) -> float | None:
    found = WORD_TIME.findall(markup)
    return _seconds(*found[-1]) if found else None


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")
