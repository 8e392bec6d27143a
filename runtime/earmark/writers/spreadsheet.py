"""CSV: one row for each event, or each score."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

from earmark.writers.records import file_record
from earmark.writers.report import Report

EVENT_COLUMNS = ("file", "start", "end", "label", "family", "score")
SCORE_COLUMNS = ("file", "label", "family", "score")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(reports: Iterable[Report], out: TextIO, columns: Sequence[str]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    for report in reports:
        record = file_record(report)
        for row in record.get("events") or record.get("scores") or []:
            writer.writerow(_as_text((record | row)[column]) for column in columns)
        out.flush()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name such as `=1+1.wav`."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
