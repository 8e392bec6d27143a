"""An Audacity label track."""

from earmark.writers.report import Report, full_label
from earmark.writers.spreadsheet import as_text


def audacity_labels(report: Report) -> str:
    return "".join(f"{e.start:.6f}\t{e.end:.6f}\t{as_text(full_label(e))}\n" for e in report.timeline.events)
