"""SRT and WebVTT: a cue for each event, or the cues of a caption."""

import html
from collections.abc import Callable, Iterator

from earmark.captions.cues import Cue, Word
from earmark.writers.report import Report, full_label

# SRT has no escapes, so what would start a tag is written as its full-width twin.
SRT_TWINS = str.maketrans("<>{}\\", "\uff1c\uff1e\uff5b\uff5d\uff3c")


def srt(report: Report) -> str:
    cues = _cues(report, "srt", ",", lambda text: text.translate(SRT_TWINS))
    return "".join(f"{number}\n{cue}\n\n" for number, cue in enumerate(cues, 1))


def vtt(report: Report) -> str:
    return "WEBVTT\n\n" + "".join(f"{cue}\n\n" for cue in _cues(report, "vtt", ".", lambda t: html.escape(t, False)))


def _cues(report: Report, kind: str, decimal_mark: str, escape: Callable[[str], str]) -> Iterator[str]:
    if report.caption:
        cues, same_kind = report.caption.cues, report.caption.kind == kind
    else:
        events, same_kind = report.timeline.events, False
        cues = [Cue(e.start, e.end, [Word(f"({full_label(e)})", e.start, e.end)]) for e in events]
    for cue in sorted(cues, key=lambda cue: cue.start):
        start = round(cue.start * 1000)
        times = " --> ".join(_stamp(time, decimal_mark) for time in (start, max(round(cue.end * 1000), start + 1)))
        # Styles and positions mean something only in the format that they came in.
        text = "".join(w.space + (w.markup if same_kind and w.markup else escape(w.text)) for w in cue.words if w.shown)
        yield f"{times}{cue.settings if same_kind else ''}\n{text.strip()}"


def _stamp(milliseconds: int, decimal_mark: str) -> str:
    seconds, milliseconds = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{milliseconds:03}"
