"""The label tables of the docs' examples: `python -m earmark_train.example_tables AUDIO OUTPUT`.

AUDIO is the folder of public clips that `voice` is trained on, with its `clips.csv`.
"""

import argparse
import csv
import random
from pathlib import Path

from earmark_train.tables.annotations import read_table

BURSTS = ("laugh", "cry", "sigh", "gasp", "scream", "groan", "grunt", "cough", "throat_clear", "hum")
LANGUAGES = {"librispeech": "en", "emodb": "de"}


def write_tables(audio: Path, output: Path) -> None:
    columns = read_table(audio / "clips.csv").columns
    clips = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    random.Random(0).shuffle(clips)
    short = [clip for clip in clips if clip["source"] == "emogator" and float(clip["seconds"]) < 3]
    by_label = {label: [clip for clip in short if clip["label"] == label] for label in BURSTS}
    bursts = [clip for own in by_label.values() for clip in own[:100]]
    few = [clip for label, own in by_label.items() if label not in ("grunt", "throat_clear") for clip in own[:25]]
    laughs = [clip for label, own in by_label.items() for clip in own[: 240 if label == "laugh" else 10]]
    speech = [clip | {"language": LANGUAGES[clip["source"]]} for clip in clips if clip["source"] in LANGUAGES]
    esc10 = [clip | {"fold": Path(clip["path"]).name[0]} for clip in clips if clip["source"] == "esc10"]
    output.mkdir(parents=True, exist_ok=True)
    for name, rows, kept in (
        ("bursts", bursts, ("label", "group", "split")),
        ("few-bursts", few, ("label", "group")),
        ("laughs", laughs, ("label", "group", "split")),
        ("speech", speech, ("language", "group", "split")),
        ("esc10", esc10, ("label", "group", "fold")),
    ):
        with (output / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            lines = ([audio.absolute() / row["path"], *(row[column] for column in kept)] for row in rows)
            csv.writer(file).writerows([("path", *kept), *lines])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("output", type=Path)
    write_tables(**vars(parser.parse_args()))
