"""A caption as plain text."""

from earmark.writers.report import Report, printable


def caption_text(report: Report) -> str:
    assert report.caption
    return printable(report.caption.text) + "\n"
