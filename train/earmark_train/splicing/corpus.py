"""Write a corpus: a sound file for each row, and a manifest that `earmark train` and `earmark eval` read."""

import csv
import os
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from earmark.parallel import map_ahead
from earmark.writers.spreadsheet import as_text
from earmark_export.staging import contents, staged
from earmark_train.each import Advance, no_progress
from earmark_train.errors import DataError
from earmark_train.evaluation.results import Cell
from earmark_train.splicing.assembly import Part, Row, assemble
from earmark_train.splicing.planning import Planned
from earmark_train.splicing.settings import Settings
from earmark_train.splicing.sources import Sources
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.names import key_of

MANIFEST = "manifest.csv"
PART_COLUMNS = ("source", "from", "to", "at")
COLUMNS = (
    "path", "start", "end", "label", "family", "level_db", "group", "language", "split", "duration",
    "gap_before", "gap_after", *(f"{part}_{name}" for part in ("a", "burst", "b") for name in PART_COLUMNS),
)  # fmt: skip


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or contents(folder)):
        raise DataError(f"{folder} is not a new or empty folder")


def write_corpus(
    rows: list[Planned],
    sources: tuple[Dataset, Dataset],
    settings: Settings,
    output: Path,
    threads: int = 1,
    advance: Advance = no_progress,
) -> None:
    """`sources` are the speech and the bursts. `output` appears only once it is whole."""
    require_empty(output)
    homes = [Path(os.path.commonpath([item.path.absolute().parent for item in each.items])) for each in sources]
    library = Sources((path for row in rows for path in row.paths), settings.sample_rate)
    with staged(output) as folder:
        (folder / "audio").mkdir()

        def make(index: int) -> dict[str, object]:
            planned, path = rows[index], f"audio/{index:06}.flac"
            # Each row has its own draws, so that it does not depend on the threads.
            row = _assembled(planned, library, settings, np.random.default_rng([settings.seed, index]))
            with (folder / path).open("wb") as file:
                soundfile.write(file, row.samples, settings.sample_rate, "PCM_16", format="FLAC")
            advance()
            family = sources[1].families.get(key_of(planned.burst.labels[0]), "") if planned.burst else ""
            return {"path": path, "family": family} | _record(planned, row, settings.sample_rate, homes)

        with (folder / MANIFEST).open("w", encoding="utf-8", errors="backslashreplace", newline="") as manifest:
            writer = csv.DictWriter(manifest, COLUMNS, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
            writer.writeheader()
            for record in map_ahead(make, range(len(rows)), threads if threads > 1 else 0):
                writer.writerow({name: as_text(cell) for name, cell in record.items()})
        require_empty(output)


def summary(rows: list[Planned], offered: list[Item], kept: list[Item]) -> list[dict[str, Cell]]:
    """A line for each class. `offered` are the bursts before any filter."""
    before, after = (Counter(item.labels[0] for item in items) for items in (offered, kept))
    languages = sorted({row.a.language for row in rows} - {""})
    splits = [name for name in ("train", "validation", "test") if any(row.a.split == name for row in rows)]
    lines = []
    for label in [*sorted(before), *([""] if any(row.burst is None for row in rows) else [])]:
        own = [row for row in rows if (row.burst.labels[0] if row.burst else "") == label]
        uses = Counter(row.burst.path for row in own if row.burst).values()
        line: dict[str, Cell] = {"class": label or "(no burst)", "rows": len(own), "bursts": len(uses)}
        line["reuse"] = "-".join(map(str, sorted({min(uses), max(uses)}))) if uses else ""
        if kept is not offered:
            line["passed_filter"] = f"{after[label]}/{before[label]}" if label else ""
        line["speakers"] = len({row.a.unit for row in own})
        line |= {language: sum(row.a.language == language for row in own) for language in languages}
        lines.append(line | {split: sum(row.a.split == split for row in own) for split in splits})
    return lines


def _assembled(planned: Planned, library: Sources, settings: Settings, rng: np.random.Generator) -> Row:
    own = {path: library.take(path) for path in planned.paths}
    burst = own[planned.burst.path] if planned.burst else None
    return assemble(own[planned.a.path], own[planned.b.path], burst, settings, rng)


def _record(planned: Planned, row: Row, rate: int, homes: list[Path]) -> dict[str, object]:
    def seconds(samples: int) -> float:
        return round(samples / rate, 6)

    def named(item: Item, home: Path) -> str:
        """No more of the user's own folders than tells the sources apart."""
        return item.path.absolute().relative_to(home).as_posix()

    def described(prefix: str, item: Item, part: Part, home: Path) -> dict[str, object]:
        cells = named(item, home), seconds(part.first), seconds(part.last), seconds(part.place)
        return {f"{prefix}_{name}": cell for name, cell in zip(PART_COLUMNS, cells, strict=True)}

    speaker = planned.a
    record: dict[str, object] = {
        "group": speaker.group or named(speaker, homes[0]),
        "duration": seconds(len(row.samples)),
    }
    record |= {"language": speaker.language, "split": speaker.split}
    record |= described("a", speaker, row.a, homes[0]) | described("b", planned.b, row.b, homes[0])
    record["gap_before"] = seconds((row.burst or row.b).place - row.a.end)
    if planned.burst and row.burst and row.span:
        record |= {"start": seconds(row.span[0]), "end": seconds(row.span[1]), "label": planned.burst.labels[0]}
        record |= {"level_db": row.level_db, "gap_after": seconds(row.b.place - row.burst.end)}
        record |= described("burst", planned.burst, row.burst, homes[1])
    return record
