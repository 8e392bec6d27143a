"""Any file of labels as a table: CSV, an Audacity label track, a Raven selection table or a Praat TextGrid."""

import re
from dataclasses import replace
from pathlib import Path

from earmark_train.errors import DataError
from earmark_train.tables.table import FORMULA_GUARD, Table, parse_table, read_text

AUDACITY_LINE = re.compile(r" *(-?[\d.,][\d.,eE+-]*) *\t *(-?[\d.,][\d.,eE+-]*) *(?:\t(.*))?")
# How many tiers a TextGrid has, and how many entries each tier: in its long form, or else in its short one.
COUNTS = re.compile(r'size *= *(\d+)\s*$|<exists>\s+(\d+)|^"\w+Tier"\n.*\n\S+\n\S+\n(\d+)', re.MULTILINE)
TIMED = ("start", "end", "label")


def read_table(path: Path) -> Table:
    """The formats are told apart by their content."""
    text = read_text(path)
    lines = text.splitlines()
    first = next((line for line in lines if line.strip()), "")
    if "ooTextFile" in first:
        return _textgrid(path, "\n".join(line.strip() for line in lines))
    # Audacity writes an empty file for a track with no labels.
    if AUDACITY_LINE.fullmatch(first) or (not first and path.suffix.lower() == ".txt"):
        return _audacity(lines, path)
    table = parse_table(text, path)
    if "selection" in table and "start" in table:
        return _raven(table)
    other_unit = next((name for name in table.columns if re.match(r"(start|onset|begin)(_|\()", name)), None)
    if ("start" in table) != ("end" in table) or (other_unit and "start" not in table):
        raise DataError(f"{path} needs both a start and an end column, in seconds, or neither")
    return table


def _timed_table(path: Path, rows: list[tuple[int, str, str, str]]) -> Table:
    columns = {name: [str(row[place]) for row in rows] for place, name in enumerate(TIMED, 1)}
    return Table(path, columns, [row[0] for row in rows], comma_is_decimal=True)


def _audacity(lines: list[str], path: Path) -> Table:
    rows = []
    for number, line in enumerate(lines, 1):
        if match := AUDACITY_LINE.fullmatch(line):
            rows.append((number, match[1], match[2], FORMULA_GUARD.sub("", (match[3] or "").strip())))
        # A line that starts with a backslash holds a label's frequencies.
        elif line.strip() and not line.lstrip().startswith("\\"):
            raise DataError(f"{path}, line {number}: it is not a start, an end and a label, with tabs between them")
    return _timed_table(path, rows)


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


def _textgrid(path: Path, text: str) -> Table:
    """Every interval and point that has a text, from all tiers."""
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    except Exception as error:  # praatio lets through whatever its slicing of the text raises.
        raise DataError(f"{path} is not a whole TextGrid in UTF-8 or UTF-16: {error}") from error
    # praatio also takes a file that was cut short, so the counts that the file states are held against it.
    stated = [int(count) for match in COUNTS.finditer(text) for count in match.groups() if count]
    if stated != [len(grid.tiers), *(len(tier.entries) for tier in grid.tiers)]:
        raise DataError(f"{path} is not a whole TextGrid: it has fewer tiers or intervals than it states")
    entries = (entry for tier in grid.tiers for entry in tier.entries if entry[-1].strip())
    return _timed_table(path, [(1, repr(entry[0]), repr(entry[-2]), entry[-1].strip()) for entry in entries])
