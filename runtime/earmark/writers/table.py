"""A table for people."""

from collections.abc import Iterable
from typing import TextIO

from earmark.results import Timeline
from earmark.writers.report import Report, printable


def write_table(reports: Iterable[Report], out: TextIO) -> None:
    for report in reports:
        if (result := report.result) is None:
            continue
        if isinstance(result, Timeline):
            rows = [f"{clock(e.start):>10}  {clock(e.end):>10}  {e.score:5.2f}  {e.label}" for e in result.events]
            rows = [f"{'start':>10}  {'end':>10}  score  label", *rows] if rows else ["  no events"]
        else:
            width = max((len(score.label) for score in result.scores), default=0)
            rows = [f"  {s.score:5.2f}  {s.label:{width}}  {s.family}  {s.description or ''}" for s in result.scores]
        lines = [f"{report.file} ({clock(result.duration)})", *rows, ""]
        out.write("".join(printable(line).rstrip() + "\n" for line in lines))
        out.flush()


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{hundredths / 100:05.2f}"
