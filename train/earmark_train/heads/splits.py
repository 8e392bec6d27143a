"""Which recordings a head learns from, which settle its thresholds and its last epoch, and which it is measured on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark import OptionError
from earmark_train.dealing import deal
from earmark_train.errors import DataError
from earmark_train.heads.settings import Settings
from earmark_train.leaks import split_column
from earmark_train.tables.dataset import Dataset

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Round:
    """Indices of items. Nothing about the head depends on `test`."""

    train: list[int]
    validation: list[int]
    test: list[int]


def make_rounds(
    dataset: Dataset, strata: Sequence[Sequence[str]], settings: Settings, tunes: bool
) -> tuple[list[Round], Round]:
    """The rounds to measure, and the one to ship. A recipe that `tunes` gets a validation split if it has none."""
    items, column = dataset.items, split_column(dataset)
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


def _where(indices: list[int], parts: Sequence[str], part: str) -> list[int]:
    return [index for index, own in zip(indices, parts, strict=True) if own == part]
