"""Which recordings a head learns from, which settle its thresholds and its last epoch, and which it is measured on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from earmark import OptionError
from earmark_train.dealing import deal
from earmark_train.errors import DataError, listed
from earmark_train.heads.settings import Settings
from earmark_train.survey import Look, copies
from earmark_train.tables.dataset import Dataset, Item

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Round:
    """Indices of items. Nothing about the head depends on `test`."""

    train: list[int]
    validation: list[int]
    test: list[int]


def require_separate_groups(dataset: Dataset) -> None:
    column = _given(dataset)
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
    items, column, pairs = dataset.items, _given(dataset), list(copies(looks))
    across = [(items[a], items[b]) for a, b in pairs if column and _side(items[a], column) != _side(items[b], column)]
    if column and across:
        names = [" = ".join(f"{item.path} ({_side(item, column)})" for item in pair) for pair in across]
        raise DataError(f"{dataset.source} has the same sound on both sides: {listed(names)}")
    if not pairs:
        return dataset
    groups = DisjointSet(item.unit for item in items)
    for first, second in pairs:
        groups.merge(items[first].unit, items[second].unit)
    note = f"copies of another recording, kept on its side: {listed([items[b].path.name for _, b in pairs])}"
    items = [replace(item, group=groups[item.unit]) for item in items]
    return replace(dataset, items=items, notes=(*dataset.notes, note))


def make_rounds(
    dataset: Dataset, strata: Sequence[Sequence[str]], settings: Settings, tunes: bool
) -> tuple[list[Round], Round]:
    """The rounds to measure, and the one to ship. A recipe that `tunes` gets a validation split if it has none."""
    items, column = dataset.items, _given(dataset)
    everything = list(range(len(items)))

    def dealt(indices: list[int], shares: dict[str, float]) -> list[str]:
        rng = np.random.default_rng(settings.seed)
        parts = deal(((items[index].unit, strata[index]) for index in indices), shares, rng)
        return [parts[items[index].unit] for index in indices]

    def around(test: list[int], validation: list[int]) -> Round:
        rest = sorted(set(everything) - {*test, *validation})
        if not rest:
            raise DataError(f"{dataset.source} leaves nothing to train on")
        if validation or not tunes:
            return Round(rest, validation, test)
        parts = dealt(rest, {"train": 1 - VALIDATION_SHARE, "validation": VALIDATION_SHARE})
        return Round(_where(rest, parts, "train"), _where(rest, parts, "validation"), test)

    if column and settings.cross_validate:
        raise OptionError(f"{dataset.source} has its own {column}s; remove that column to use --cross-validate")
    if column == "fold" or settings.cross_validate:
        count = settings.cross_validate or 0
        folds = dealt(everything, dict.fromkeys(map(str, range(count)), 1.0)) if count else [i.fold for i in items]
        if len(set(folds)) < 2:
            raise DataError(f"{dataset.source} has one fold or one group, and cross-validation needs two")
        return [around(_where(everything, folds, fold), []) for fold in sorted(set(folds))], around([], [])
    shares = {"train": 1 - settings.held_out, "test": settings.held_out}
    splits = [item.split for item in items] if column else dealt(everything, shares)
    test, validation = (_where(everything, splits, name) for name in ("test", "validation"))
    if not (test or validation):
        raise DataError(f"{dataset.source} has one group only, so nothing can be held out")
    only = around(test, validation) if test else around(validation, [])
    return [only], only


def _given(dataset: Dataset) -> str | None:
    """The column by which the user has split the data."""
    if any(item.split not in ("", "train") for item in dataset.items):
        return "split"
    return "fold" if any(item.fold for item in dataset.items) else None


def _side(item: Item, column: str) -> str:
    return item.split if column == "split" else item.fold and f"fold {item.fold}"


def _where(indices: list[int], parts: Sequence[str], part: str) -> list[int]:
    return [index for index, own in zip(indices, parts, strict=True) if own == part]
