"""CSV: one row for each event, score, vector or caption."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from earmark.writers.records import columns_of, rows_of
from earmark.writers.report import Report, Shape

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
# Spreadsheets split on these too, in some languages.
OTHER_SEPARATORS = re.compile(r"[;\t\r]")
FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[ "]{0,64}[=+\-@])')


def write_csv(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    plain = csv.writer(out, lineterminator="\n")
    quoted = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    header = list(columns_of(shape))
    if shape.rows != "embedding":
        plain.writerow(header)
    for report in reports:
        for file, *cells in rows_of(report, shape):
            if shape.rows == "embedding":
                cells = cells[0]
                if header:
                    plain.writerow(["file", *(f"e{index}" for index in range(len(cells)))])
                    header = []
            # With `./` the name is no formula, and still opens the file.
            row = [f"./{file}" if FORMULA.match(file) else file, *map(as_text, cells)]
            splits = any(isinstance(cell, str) and OTHER_SEPARATORS.search(cell) for cell in row)
            (quoted if splits else plain).writerow(row)
        out.flush()


def as_text(cell: object) -> object:
    """A spreadsheet would run a label such as `=1+1`."""
    return FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell
