"""The clips that `voice` is trained and measured on, and which may be used for what."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from earmark.features import Floats
from earmark_train.voice.emogator import MISHEARD, TYPES_TABLE, type_shares
from earmark_train.voice.spec import BURSTS, FOLDED_LABELS, LABELS

Split = Literal["train", "validation", "test"]
VALIDATION_PERCENT = 8
SUNG = ("song", "singing")


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    kind: str
    # One of LABELS or SUNG, "other" or "rir".
    label: str
    labelled_by: str
    group: str
    source: str
    licence: str
    credit: str
    target: Floats

    def read(self) -> Floats:
        samples: Floats = soundfile.read(self.path, dtype="float32")[0]
        return samples


def read_corpus(folder: Path, split: Split) -> list[Clip]:
    """The clips of one split. Each sub-folder has a `clips.csv`, and one has EmoGator's types."""
    types = {Path(row["file"]).stem: row for table in folder.glob(f"*/{TYPES_TABLE}") for row in read_rows(table)}
    clips = []
    for table in sorted(folder.glob("*/clips.csv")):
        for row in read_rows(table):
            label = FOLDED_LABELS.get(row["label"], row["label"])
            label = label if row["kind"] == "burst" or label in SUNG else row["kind"]
            if _split_of(row) != split or (row["kind"] == "burst" and label not in BURSTS):
                continue
            path = table.parent / row["path"]
            target = target_for(label if row["kind"] == "burst" else row["kind"])
            if row["source"] == "emogator" and split != "test":
                shares = type_shares(types[path.stem])
                label = BURSTS[shares.argmax()]
                if label in MISHEARD:
                    continue
                target[-len(BURSTS) :] = shares**2 / np.sum(shares**2)
            elif row["group"].startswith("sfx:sonicpi"):
                # Many of Sonic Pi's "sound effects" are instruments, so they say nothing about `music`.
                target[LABELS.index("music")] = 0.5
            described = {name: row[name] for name in ("kind", "labelled_by", "group", "source", "licence", "credit")}
            clips.append(Clip(path=path, label=label, target=target, **described))
    return clips


def target_for(label: str) -> Floats:
    target: Floats = (np.array(LABELS) == label).astype(np.float32)
    return target


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _split_of(row: dict[str, str]) -> Split:
    in_sample_recording = row["group"].startswith("vocal-misc:scratch:")
    kept_for_measuring = row["source"] == "dcase2016" and row["label"] == "laugh"
    if row["split"] != "train" or in_sample_recording or kept_for_measuring:
        return "test"
    return "validation" if zlib.crc32(row["group"].encode()) % 100 < VALIDATION_PERCENT else "train"
