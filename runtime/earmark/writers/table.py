"""A table for people."""

from collections.abc import Iterable
from typing import TextIO

from earmark.results import Classification, Event, Timeline
from earmark.writers.report import Report, Shape, full_label, printable

EVENT_HEADER = f"{'start':>10}  {'end':>10}  score  label"


def write_table(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    for report in reports:
        if isinstance(result := report.result, Timeline):
            spans = sorted(result.events + result.dropped, key=lambda span: span.start)
            rows = [EVENT_HEADER, *map(event_row, spans)] if spans else ["  no events"]
        elif isinstance(result, Classification):
            width = max((len(full_label(score)) for score in result.scores), default=0)
            rows = [
                f"  {s.score:5.2f}  {full_label(s):{width}}  {s.family}  {s.description or ''}" for s in result.scores
            ]
        else:
            continue
        caption = [f"  {report.caption.text}"] if report.caption else []
        lines = [f"{report.file} ({clock(result.duration)})", *rows, *caption, ""]
        out.write("".join(printable(line).rstrip() + "\n" for line in lines))
        out.flush()


def event_row(event: Event) -> str:
    row = f"{clock(event.start):>10}  {clock(event.end):>10}  {event.score:5.2f}  {full_label(event)}"
    return f"{row}  (dropped, {event.reason})" if event.reason else row


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{hundredths / 100:05.2f}"
