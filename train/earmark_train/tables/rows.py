"""A table's rows as a dataset, with all the rows of one recording in one item."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from earmark import Event
from earmark_train.errors import DataError
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.names import SPLITS, key_of
from earmark_train.tables.table import Table

TRAITS = ("group", "split", "fold", "language", "prompt")


def dataset_of(table: Table, folder: Path, recording: Path | None = None) -> Dataset:
    """Paths start at `folder`. A table that names no recordings is about `recording`."""
    by_path: dict[Path, list[int]] = {recording: []} if recording else {}
    for row, cell in enumerate(table.texts("path")):
        if not (cell or recording):
            raise table.error(row, "it names no file")
        by_path.setdefault(recording or locate(cell, folder), []).append(row)
    timed = "start" in table
    labels = [(cell,) if cell else () for cell in table.texts("label")] if timed else _split_labels(table)
    marks = list(_marks(table)) if timed else [None] * len(labels)
    traits = {name: _trait(table, name) for name in TRAITS if name in table}
    items = []
    for path, rows in by_path.items():
        own = {}
        for name, cells in traits.items():
            if len(found := {cells[row] for row in rows} - {""}) > 1:
                raise table.error(rows[-1], f"{path.name} is in more than one {name}: {', '.join(sorted(found))}")
            own[name] = min(found, default="")
        events = sorted(filter(None, (marks[row] for row in rows)), key=lambda mark: (mark.start, mark.end, mark.label))
        names = dict.fromkeys(label for row in rows for label in labels[row])
        items.append(Item(path, tuple(names), tuple(events), rows=tuple(rows), **own))
    pairs = zip(labels, table.texts("family"), strict=True)
    families = {key_of(names[0]): family for names, family in pairs if family and len(names) == 1}
    return Dataset(table.path, items, timed, families, table)


def locate(cell: str, folder: Path) -> Path:
    """A table from Windows has backslashes."""
    path = os.path.join(folder, cell)  # noqa: PTH118
    if "\\" in cell and not os.path.lexists(path):
        path = os.path.join(folder, cell.replace("\\", "/"))  # noqa: PTH118
    # Tidied, so that two spellings of a path are one recording; but `..` after a link leads elsewhere.
    tidy = os.path.normpath(path)
    return Path(os.path.realpath(path) if os.path.lexists(path) and not os.path.lexists(tidy) else tidy)


def _split_labels(table: Table) -> list[tuple[str, ...]]:
    """AudioSet's names hold commas, so a comma parts only labels that also stand alone."""
    parted = [[part.strip() for part in re.split("[;|]", cell) if part.strip()] for cell in table.texts("label")]
    alone = {key_of(part) for parts in parted for part in parts}

    def at_commas(label: str) -> list[str]:
        parts = [part.strip() for part in label.split(",")]
        return parts if all(key_of(part) in alone for part in parts) else [label]

    return [tuple(part for label in parts for part in at_commas(label)) for parts in parted]


def _marks(table: Table) -> Iterator[Event | None]:
    """A row with neither times nor a label says that its recording has no events."""
    if table.lines and "label" not in table:
        raise DataError(f"{table.path} has times but no label column; it has: {', '.join(table.columns)}")
    scores = table.numbers("score") if "score" in table and table.is_numeric("score") else [1.0] * len(table.lines)
    rows = zip(
        table.numbers("start"), table.numbers("end"), *map(table.texts, ("label", "family")), scores, strict=True
    )
    for row, (start, end, label, family, score) in enumerate(rows):
        if math.isnan(start) and math.isnan(end) and not label:
            yield None
        elif math.isnan(start) or math.isnan(end) or not label:
            raise table.error(row, "an event needs a start, an end and a label; leave all three empty for none")
        elif not 0 <= start <= end:
            raise table.error(row, f"an event cannot run from {start:g} s to {end:g} s")
        else:
            yield Event(start, end, label, family, 1.0 if math.isnan(score) else score)


def _trait(table: Table, name: str) -> list[str]:
    """Spreadsheets turn `1` into `1.0`, and people vary their letter case."""
    cells = [re.sub(r"^(\d+)[.,]0+$", r"\1", key_of(cell)) for cell in table.columns[name]]
    if name != "split":
        return cells
    for row, cell in enumerate(cells):
        if cell and cell not in SPLITS:
            raise table.error(row, f"the split {cell!r} is not train, validation or test; folds go in a column `fold`")
    return [SPLITS.get(cell, "") for cell in cells]
