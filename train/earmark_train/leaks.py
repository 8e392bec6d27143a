"""Keep a speaker, and each copy of a sound, on one side of a split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from earmark_train.errors import DataError, listed
from earmark_train.survey import Look, copies
from earmark_train.tables.dataset import Dataset, Item


def require_separate_groups(dataset: Dataset) -> None:
    column = split_column(dataset)
    if column is None:
        return
    sides = defaultdict(set)
    for item in dataset.items:
        if not _side(item, column):
            raise dataset.error(item, f"{item.path.name} has no {column}, and others have one")
        sides[item.unit].add(_side(item, column))
    if both := [f"{group} ({' and '.join(sorted(own))})" for group, own in sides.items() if len(own) > 1]:
        raise DataError(f"{dataset.source} has a group on both sides, which would inflate the figures: {listed(both)}")


def join_copies(dataset: Dataset, looks: Sequence[Look]) -> Dataset:
    """Copies of one sound become one group. Where the user has put them on two sides, that is an error."""
    items, column, pairs = dataset.items, split_column(dataset), list(copies(looks))
    across = [(items[a], items[b]) for a, b in pairs if column and _side(items[a], column) != _side(items[b], column)]
    if column and across:
        names = [" = ".join(f"{item.path} ({_side(item, column)})" for item in pair) for pair in across]
        raise DataError(f"{dataset.source} has the same sound on both sides: {listed(names)}")
    if not pairs:
        return dataset
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and copies are rare.

    groups = DisjointSet(item.unit for item in items)
    for first, second in pairs:
        groups.merge(items[first].unit, items[second].unit)
    note = f"copies of another recording, kept on its side: {listed([items[b].path.name for _, b in pairs])}"
    items = [replace(item, group=groups[item.unit]) for item in items]
    return replace(dataset, items=items, notes=(*dataset.notes, note))


def split_column(dataset: Dataset) -> str | None:
    """The column by which the user has split the data."""
    if any(item.split not in ("", "train") for item in dataset.items):
        return "split"
    return "fold" if any(item.fold for item in dataset.items) else None


def _side(item: Item, column: str) -> str:
    return item.split if column == "split" else item.fold and f"fold {item.fold}"
