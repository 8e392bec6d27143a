"""A Raven selection table."""

from earmark.writers.report import Report, printable
from earmark.writers.spreadsheet import as_text

BOX = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
# Events have no pitch range, so each box covers the band that models hear.
HIGH_HZ = 8000.0


def raven_table(report: Report) -> str:
    events = report.timeline.events
    several = any(event.model for event in events)
    rows: list[tuple[object, ...]] = [(*BOX, "Annotation", "Family", "Score", *["Model"] * several)]
    for number, event in enumerate(events, 1):
        box = (number, "Spectrogram 1", event.channel or 1, f"{event.start:.6f}", f"{event.end:.6f}", 0.0, HIGH_HZ)
        names = (_cell(event.label), _cell(event.family), f"{event.score:.4f}", *[_cell(event.model or "")] * several)
        rows.append(box + names)
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def _cell(text: str) -> object:
    # Raven has no quoting, but other readers would take a leading quote as the start of some.
    return as_text(printable(text).replace('"', "\u201d"))
