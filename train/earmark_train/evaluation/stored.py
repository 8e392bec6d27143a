"""Predictions that were saved: earmark's JSON, or any table or annotation file that references can be in."""

import filecmp
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from earmark import Classification, Event, Score, Timeline
from earmark.files import EXTENSIONS
from earmark.schema import parse
from earmark_train.errors import DataError, listed
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.reading import read_dataset
from earmark_train.tables.rows import locate
from earmark_train.tables.table import read_text

Prediction = Timeline | Classification
# Stands in where a table has numbers and no labels.
SCORE = "score"


@dataclass(frozen=True)
class _Entry:
    label: str
    score: float = 1.0
    family: str = ""
    start: float = 0.0
    end: float = 0.0


@dataclass(frozen=True)
class _Record:
    file: str
    duration: float = math.nan
    events: tuple[_Entry, ...] | None = None
    scores: tuple[_Entry, ...] | None = None
    error: str | None = None


def read_predictions(path: Path, items: list[Item], audio: Path | None = None) -> list[Prediction]:
    """One for each item. A duration that the file does not state is NaN."""
    text = "" if path.is_dir() else read_text(path)
    is_json = bool(re.match(r"\s*(\{|\[\s*[{\]])", text))
    stored = list(_from_json(text, path) if is_json else _from_table(read_dataset(path, audio)))
    if len({type(each) for _, each in stored if not isinstance(each, str)}) > 1:
        raise DataError(f"{path} mixes events with scores")
    places = _match([file for file, _ in stored], items, path)
    # A table of events has no row for a recording in which nothing was found.
    may_omit = not is_json and path.is_file() and isinstance(stored[0][1], Timeline) and set(places) != {None}
    predictions: list[Prediction] = []
    for item, place in zip(items, places, strict=True):
        if place is None and not may_omit:
            missing = [each.path for each, found in zip(items, places, strict=True) if found is None]
            raise DataError(f"{path} has no prediction for {listed(missing)}")
        prediction = Timeline(math.nan, []) if place is None else stored[place][1]
        if isinstance(prediction, str):
            raise DataError(f"{path} has an error in place of a prediction for {item.path}: {prediction}")
        predictions.append(prediction)
    return predictions


def _from_json(text: str, path: Path) -> Iterator[tuple[Path, Prediction | str]]:
    pieces = [text] if text.lstrip().startswith("[") else re.split(r"\r\n?|\n", text)
    for number, piece in enumerate(pieces, 1):
        try:
            content = json.loads(piece) if piece.strip() else []
            records = parse(tuple[_Record, ...], content if isinstance(content, list) else [content], "record")
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}, line {number}: it is not earmark's JSON: {error}") from error
        for record in records:
            yield locate(record.file, Path()), _prediction(record)


def _prediction(record: _Record) -> Prediction | str:
    if record.events is not None:
        if any(entry.end <= entry.start for entry in record.events):
            return "an event does not end after its start"
        return Timeline(record.duration, [Event(e.start, e.end, e.label, e.family, e.score) for e in record.events])
    if record.scores is not None:
        return _ranked(record.duration, [Score(entry.label, entry.score, entry.family) for entry in record.scores])
    return record.error or "it has neither events nor scores"


def _from_table(dataset: Dataset) -> Iterator[tuple[Path, Prediction]]:
    table = dataset.table
    if dataset.timed or table is None or "score" not in table:
        for item in dataset.items:
            certain = Classification(math.nan, [Score(label, 1.0, "") for label in item.labels])
            yield item.path, Timeline(math.nan, list(item.marks)) if dataset.timed else certain
        return
    labels, numbers, families = table.texts("label"), table.numbers("score"), table.texts("family")
    if blank := [row for row, number in enumerate(numbers) if math.isnan(number)]:
        raise table.error(blank[0], "it has no score")
    for item in dataset.items:
        yield item.path, _ranked(math.nan, [Score(labels[r] or SCORE, numbers[r], families[r]) for r in item.rows])


def _ranked(duration: float, scores: list[Score]) -> Classification:
    return Classification(duration, sorted(scores, key=lambda score: -score.score))


def _match(files: list[Path], items: list[Item], source: Path) -> list[int | None]:
    """Longest common endings of the paths first, as predictions are often made in another folder or format."""
    found: list[int | None] = [None] * len(items)
    left = [dict(enumerate(path.resolve() for path in side)) for side in ([item.path for item in items], files)]
    longest = max(len(path.parts) for side in left for path in side.values())
    for length, whole_name in product(range(longest, 0, -1), (True, False)):
        sides: dict[tuple[str, ...], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate(left):
            for index, path in paths.items():
                name = path.name if whole_name or path.suffix[1:].lower() not in EXTENSIONS else path.stem
                sides[(*path.parts[:-1], name)[-length:]][side].append(index)
        for own, places in sides.values():
            if own and places and len(own + places) > 2:
                names = listed([*(items[index].path for index in own), *(files[place] for place in places)])
                raise DataError(f"{source} does not tell which prediction is for which recording, among {names}")
            if own and places and not _differ(files[places[0]], items[own[0]].path):
                found[own[0]] = places[0]
                del left[0][own[0]], left[1][places[0]]
        if not all(left):
            break
    return found


def _differ(first: Path, second: Path) -> bool:
    """Two takes of one name, such as old/1.wav and new/1.wav."""
    comparable = first.suffix == second.suffix and first.is_file() and second.is_file()
    return comparable and not filecmp.cmp(first, second)
