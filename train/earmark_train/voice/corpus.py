"""The clips that `voice` is trained and measured on, and which may be used for what."""

import csv
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_train.activity import sound_spans
from earmark_train.voice.spec import FOLDED_LABELS, LABELS

Split = Literal["train", "validation", "test"]
VALIDATION_PERCENT = 12


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    kind: str
    label: str
    labelled_by: str
    group: str
    source: str
    split: Split
    licence: str
    credit: str
    target: Floats

    @cached_property
    def samples(self) -> Floats:
        samples: Floats = soundfile.read(self.path, dtype="float32")[0]
        return samples

    @cached_property
    def spans(self) -> NDArray[np.int64]:
        return sound_spans(self.samples)


def read_corpus(folder: Path, split: Split) -> list[Clip]:
    """The clips of one split, from a folder with `clips.csv` and `emogator-types.csv`."""
    soft_labels = {Path(row["file"]).stem: row for row in _rows(folder / "emogator-types.csv")}
    clips = []
    for row in _rows(folder / "clips.csv"):
        if _split_of(row) != split:
            continue
        path = folder / row["path"]
        label = FOLDED_LABELS.get(row["label"], row["label"]) if row["kind"] == "burst" else row["kind"]
        target = _soft_target(soft_labels[path.stem]) if row["source"] == "emogator" else np.array(LABELS) == label
        described = {name: row[name] for name in ("kind", "labelled_by", "group", "source", "licence", "credit")}
        clips.append(Clip(path=path, label=label, split=split, target=target.astype(np.float32), **described))
    return clips


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _split_of(row: dict[str, str]) -> Split:
    in_sample_recording = row["group"].startswith("vocal-misc:scratch:")
    kept_for_measuring = row["source"] == "dcase2016" and row["label"] == "laugh"
    if row["split"] == "test" or in_sample_recording or kept_for_measuring:
        return "test"
    return "validation" if zlib.crc32(row["group"].encode()) % 100 < VALIDATION_PERCENT else "train"


def _soft_target(row: dict[str, str]) -> Floats:
    """The labelling model's probabilities, sharpened: the clips are those it was sure of."""
    target = np.zeros(len(LABELS), np.float32)
    for column, percent in row.items():
        name = column.removeprefix("p_")
        if column.startswith("p_") and (label := FOLDED_LABELS.get(name, name)) in LABELS:
            target[LABELS.index(label)] += float(percent)
    sharpened: Floats = target**2 / np.sum(target**2)
    return sharpened
