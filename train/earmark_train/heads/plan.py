"""All that can be checked and settled before the encoder runs: the recipe, the classes and the splits."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from earmark import OptionError
from earmark_train.each import Advance, no_progress
from earmark_train.errors import DataError, listed
from earmark_train.heads.settings import RecipeName, Settings
from earmark_train.heads.splits import Round, make_rounds
from earmark_train.leaks import join_copies, require_separate_groups
from earmark_train.survey import require_events_within, survey
from earmark_train.tables.dataset import Dataset
from earmark_train.tables.names import key_of

LAUGH, NO_LAUGH = "laugh", "no_laugh"
LAUGH_NAMES = {"laugh", "laughs", "laughter", "laughing"}
FEWEST_SCORES = 10


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    settings: Settings
    recipe: RecipeName
    # Each has a head trained and measured. The one of `shipped` goes into the bundle.
    rounds: list[Round]
    shipped: Round
    masked: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.settings.target or "score"


def make_plan(dataset: Dataset, settings: Settings, threads: int = 1, advance: Advance = no_progress) -> Plan:
    """Raise a DataError for whatever would make the run fail or its figures wrong."""
    recipe = _choose_recipe(dataset, settings)
    dataset, masked = _classes(dataset, settings, recipe)
    _check_labels(dataset, settings, recipe)
    dataset.require_files()
    require_separate_groups(dataset)
    _require_enough(dataset, recipe)
    looks = survey([item.path for item in dataset.items], threads, advance)
    require_events_within(dataset, [look.seconds for look in looks])
    dataset = join_copies(dataset, looks)
    _require_enough(dataset, recipe)
    strata = [item.labels for item in dataset.items]
    if recipe == "score":
        values = dataset.values(settings.target or "score")
        strata = [(str(quarter),) for quarter in np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]))]
    rounds, shipped = make_rounds(dataset, strata, settings, tunes=recipe != "single-label")
    for each in rounds if recipe != "score" else ():
        learnt = {label for index in each.train for label in dataset.items[index].labels}
        if unlearnt := [label for label in dataset.classes if label not in learnt]:
            raise DataError(
                f"{dataset.source} leaves nothing to train on for {listed(unlearnt)}; see --mask and --fold"
            )
    return Plan(dataset, settings, recipe, rounds, shipped, masked)


def _choose_recipe(dataset: Dataset, settings: Settings) -> RecipeName:
    if (settings.target or settings.limits) and settings.recipe not in (None, "score"):
        raise OptionError("--target and --limits are for the recipe score")
    if settings.recipe:
        return settings.recipe
    if settings.target or settings.limits or (not dataset.classes and dataset.table and "score" in dataset.table):
        return "score"
    if dataset.timed:
        return "locator"
    return "multi-label" if any(len(item.labels) > 1 for item in dataset.items) else "single-label"


def _classes(dataset: Dataset, settings: Settings, recipe: RecipeName) -> tuple[Dataset, tuple[str, ...]]:
    masked = dataset.spelled([*settings.masks, *settings.folds])
    hidden = set(dataset.spelled(settings.masks))
    dataset = dataset.folded(settings.folds)
    kept = dataset.spelled(settings.only) if settings.only else dataset.classes
    dataset = dataset.only([label for label in kept if label not in hidden])
    if recipe == "laughter":
        other = "" if dataset.timed else NO_LAUGH
        names = {label: LAUGH if key_of(label) in LAUGH_NAMES else other for label in dataset.classes}
        if LAUGH not in names.values():
            raise DataError(f"{dataset.source} has no label `laugh`; name its laughter with --fold LABEL=laugh")
        dataset = replace(dataset.renamed(names), families={})
        if not dataset.timed:
            items = [replace(item, labels=(LAUGH if LAUGH in item.labels else NO_LAUGH,)) for item in dataset.items]
            dataset = replace(dataset, items=items)
    elif recipe != "locator":
        dataset = replace(dataset, timed=False)
    classes = dataset.classes
    return dataset, tuple(label for label in dict.fromkeys(masked) if label not in classes and recipe == "single-label")


def _check_labels(dataset: Dataset, settings: Settings, recipe: RecipeName) -> None:
    if recipe == "score":
        values, (low, high) = dataset.values(settings.target or "score"), settings.limits or (-np.inf, np.inf)
        if len(values) < FEWEST_SCORES or min(values) == max(values):
            raise DataError(f"{dataset.source} needs at least {FEWEST_SCORES} clips, with scores that differ")
        for item, value in zip(dataset.items, values, strict=True):
            if not low <= value <= high:
                raise dataset.error(item, f"the score {value:g} is outside the limits, {low:g} to {high:g}")
        return
    if not dataset.classes:
        raise DataError(f"{dataset.source} has no labels, and no column `score`; --target names another column")
    if recipe == "locator" and not dataset.timed:
        raise DataError(f"{dataset.source} has no start and end times, which a locator learns from")
    for item in dataset.items if recipe == "single-label" else ():
        if len(item.labels) != 1:
            count = "several labels" if item.labels else "no label"
            raise dataset.error(item, f"{item.path.name} has {count}; if that is meant, pass --recipe multi-label")
    if not dataset.timed and len({frozenset(item.labels) for item in dataset.items}) < 2:
        raise DataError(f"every clip of {dataset.source} is {listed(dataset.classes)}: a head needs others too")


def _require_enough(dataset: Dataset, recipe: RecipeName) -> None:
    """A class must be on both sides of a split."""
    if recipe == "score":
        return
    clips, groups = Counter[str](), defaultdict(set)
    for item in dataset.items:
        for label in {m.label for m in item.marks if m.end > m.start} if dataset.timed else item.labels:
            clips[label] += 1
            groups[label].add(item.unit)
    cure = "add more, or use --fold or --mask"
    if few := [label for label in dataset.classes if clips[label] < 2]:
        noun = "recording with a timed event" if dataset.timed else "clip"
        raise DataError(f"{dataset.source} has no more than one {noun} of {listed(few)}: {cure}")
    if few := [label for label in dataset.classes if len(groups[label]) < 2]:
        raise DataError(f"{dataset.source} has {listed(few)} in one group only, so none can be held out: {cure}")
