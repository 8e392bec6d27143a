"""Check the speech and the bursts before anything is made of them."""

from dataclasses import replace

import numpy as np

from earmark_train.errors import DataError, listed
from earmark_train.leaks import join_copies, require_separate_groups
from earmark_train.splicing.planning import Planned
from earmark_train.survey import survey
from earmark_train.tables.dataset import Dataset

SHORTEST_SPEECH_SECONDS, SHORTEST_BURST_SECONDS = 0.3, 0.05
# Each source is held in memory whole, for each row that it is in.
LONGEST_SECONDS = 120.0


def checked(speech: Dataset, bursts: Dataset, threads: int = 1) -> tuple[Dataset, Dataset]:
    """In a folder of speech, each sub-folder is a speaker."""
    if speech.table is None:
        speech = replace(speech, items=[replace(item, group="".join(item.labels)) for item in speech.items])
    if any(item.language for item in speech.items):
        for item in speech.items:
            if not item.language:
                raise speech.error(item, f"{item.path.name} has no language, and others have one")
    for item in bursts.items:
        if len(item.labels) != 1:
            raise bursts.error(item, f"{item.path.name} needs exactly one label")
    for dataset in (speech, bursts):
        if dataset.timed:
            raise DataError(f"{dataset.source} has times, and splicing takes whole clips; `label --clips` cuts them")
        dataset.require_files()
    # Folds are for cross-validation, and mean nothing here.
    speech, bursts = (replace(each, items=[replace(item, fold="") for item in each.items]) for each in (speech, bursts))
    require_separate_groups(speech)
    require_separate_groups(bursts)
    return speech, _heard(bursts, SHORTEST_BURST_SECONDS, threads)


def check_speech(speech: Dataset, rows: list[Planned], threads: int = 1) -> None:
    """Only the utterances that are used are opened, as they may be a few out of thousands of hours."""
    used = {item.path: item for row in rows for item in (row.a, row.b)}
    _heard(replace(speech, items=list(used.values())), SHORTEST_SPEECH_SECONDS, threads)


def _heard(dataset: Dataset, shortest: float, threads: int) -> Dataset:
    looks = survey([item.path for item in dataset.items], threads)
    fit = [shortest <= look.seconds <= LONGEST_SECONDS and np.any(look.sketch) for look in looks]
    if odd := [item.path for item, fits in zip(dataset.items, fit, strict=True) if not fits]:
        raise DataError(f"these are silent, under {shortest:g} s or over {LONGEST_SECONDS:g} s long: {listed(odd)}")
    return join_copies(dataset, looks)
