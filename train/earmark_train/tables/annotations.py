"""Any file of labels as a table: CSV, an Audacity label track, a Raven selection table or a Praat TextGrid."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earmark_train.errors import DataError
from earmark_train.tables.table import FORMULA_GUARD, Table, TimedRow, parse_table, read_text, timed_table
from earmark_train.tables.textgrid import textgrid_rows

AUDACITY_LINE = re.compile(r" *(-?[\d.,][\d.,eE+-]*) *\t *(-?[\d.,][\d.,eE+-]*) *(?:\t(.*))?")


def read_table(path: Path) -> Table:
    """The formats are told apart by their content."""
    text = read_text(path)
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    if "ooTextFile" in first:
        return timed_table(path, list(textgrid_rows(text, path)))
    # Audacity writes an empty file for a track with no labels.
    if AUDACITY_LINE.fullmatch(first) or (not first and path.suffix.lower() == ".txt"):
        return timed_table(path, list(_audacity_rows(lines, path)))
    table = parse_table(text, path)
    if "selection" in table and "start" in table:
        return _raven(table)
    other_unit = next((name for name in table.columns if re.match(r"(start|onset|begin)(_|\()", name)), None)
    if ("start" in table) != ("end" in table) or (other_unit and "start" not in table):
        raise DataError(f"{path} needs both a start and an end column, in seconds, or neither")
    return table


def _audacity_rows(lines: list[str], path: Path) -> Iterator[TimedRow]:
    for number, line in enumerate(lines, 1):
        if match := AUDACITY_LINE.fullmatch(line):
            yield number, match[1], match[2], FORMULA_GUARD.sub("", (match[3] or "").strip())
        # A line that starts with a backslash holds a label's frequencies.
        elif line.strip() and not line.lstrip().startswith("\\"):
            raise DataError(f"{path}, line {number}: it is not a start, an end and a label, with tabs between them")


def _raven(table: Table) -> Table:
    """Raven has a row for each view of a selection, and counts its times through a sequence of files."""
    columns = dict(table.columns)
    if "file_offset" in table:
        times = zip(*map(table.numbers, ("file_offset", "start", "end")), strict=True)
        spans = [(offset, offset + end - start) for offset, start, end in times]
        columns["start"], columns["end"] = ([f"{span[side]:.6f}" for span in spans] for side in (0, 1))
    elif len(set(table.texts("path"))) > 1:
        raise DataError(f"{table.path} covers several recordings: add the measurement File Offset (s) in Raven")
    else:
        # The recording is found by the table's own name, as Begin Path is a place on its author's machine.
        columns.pop("path", None)
    selections = zip(*map(table.texts, ("selection", "path", "start", "label")), strict=True)
    kept = list({selection: row for row, selection in enumerate(selections)}.values())
    columns = {name: [cells[row] for row in kept] for name, cells in columns.items()}
    return replace(table, columns=columns, lines=[table.lines[row] for row in kept])
