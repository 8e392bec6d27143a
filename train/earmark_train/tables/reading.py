"""Whatever a user names as DATA: a table, an annotation file, or a folder of either kind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from earmark.files import EXTENSIONS, find_recordings
from earmark_train.errors import DataError, listed
from earmark_train.tables.annotations import read_table
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.names import SPLITS, key_of
from earmark_train.tables.rows import dataset_of
from earmark_train.tables.table import Table

FOLDER_TABLES = ("manifest.csv", "metadata.csv")
ANNOTATION_SUFFIXES = {".txt", ".textgrid", ".csv", ".tsv"}


def read_dataset(source: Path, audio: Path | None = None, need_paths: bool = True) -> Dataset:
    """`audio` is the recordings' folder, where it is not that of the labels.

    Without `need_paths`, a table may hold figures for each prompt and name no recordings.
    """
    source = next((source / name for name in FOLDER_TABLES if (source / name).is_file()), source)
    dataset = _folder(source, audio) if source.is_dir() else _table(read_table(source), audio, need_paths)
    if not dataset.items:
        raise DataError(f"{source} names no recordings")
    return dataset.with_one_spelling()


def _table(table: Table, audio: Path | None, need_paths: bool) -> Dataset:
    folder = audio or table.path.parent
    if "path" in table:
        return dataset_of(table, folder)
    if "prompt" in table and not need_paths:
        numbered = replace(table, columns=table.columns | {"path": [f"line {line}" for line in table.lines]})
        return replace(dataset_of(numbered, Path()), has_sound=False)
    if "start" not in table:
        raise DataError(f"{table.path} has no path column; it has: {', '.join(table.columns)}")
    beside = (path for path in folder.glob("[!.]*") if path.suffix[1:].lower() in EXTENSIONS and not path.is_dir())
    recording = _Recordings(beside, folder).of(Path(table.path.name))
    return dataset_of(table, folder, recording or folder / _stem(table.path))


class _Recordings:
    """Finds `talk.wav` for `talk.txt`, `talk.wav.TextGrid` or `talk.Table.1.selections.txt`."""

    def __init__(self, paths: Iterable[Path], folder: Path) -> None:
        self.by_name: dict[Path, list[Path]] = defaultdict(list)
        for path in paths:
            for name in (path.relative_to(folder), path.relative_to(folder).with_suffix("")):
                self.by_name[name].append(path)

    def of(self, annotation: Path) -> Path | None:
        while annotation.suffix:
            annotation = annotation.with_suffix("")
            if found := self.by_name.get(annotation):
                if len(found) > 1:
                    raise DataError(f"the labels of {annotation} may be for any of {listed(found)}")
                return found[0]
        return None


def _stem(annotation: Path) -> str:
    return annotation.stem.removesuffix(".selections").partition(".Table.")[0]


def _folder(folder: Path, audio: Path | None) -> Dataset:
    recordings = list(find_recordings(audio or folder))
    index = _Recordings(recordings, audio or folder)
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in ANNOTATION_SUFFIXES]
    pairs = [(path, index.of(path.relative_to(folder))) for path in files]
    tables = list(_timed_tables(pairs, need_recordings=bool(recordings)))
    if not tables:
        return _class_folders(folder, recordings if audio is None else [])
    items: dict[Path, Item] = {}
    families: dict[str, str] = {}
    for table, recording in tables:
        own = dataset_of(table, folder, recording or table.path.with_name(_stem(table.path)))
        (item,) = own.items
        if item.path in items:
            raise DataError(f"{item.path} has more than one file of labels, such as {table.path}; keep one")
        split = SPLITS.get(key_of(table.path.relative_to(folder).parts[0]), "")
        items[item.path] = replace(item, split=item.split or split, rows=())
        families |= own.families
    bare = [path for path in recordings if path not in items]
    notes = (f"left out, as they have no file of labels: {listed(bare)}",) if bare else ()
    return Dataset(folder, list(items.values()), True, families, notes=notes)


def _timed_tables(pairs: list[tuple[Path, Path | None]], need_recordings: bool) -> Iterator[tuple[Table, Path | None]]:
    """Folders also hold transcripts and read-me files. Those are passed over only if no timed labels are near."""
    timed, refused = [], []
    for path, recording in pairs:
        try:
            table = read_table(path)
        except DataError as error:
            refused += [error] if recording or not need_recordings else []
            continue
        if (
            "start" in table
            and len(set(table.texts("path"))) <= 1
            and (recording or table.lines or not need_recordings)
        ):
            timed.append((table, recording))
    if any(table.lines for table, _ in timed) or (timed and not refused):
        if refused:
            raise refused[0]
        yield from timed


def _class_folders(folder: Path, recordings: list[Path]) -> Dataset:
    """CLASS/clip.wav, or SPLIT/CLASS/clip.wav."""
    places = [path.relative_to(folder).parts[:-1] for path in recordings]
    has_splits = all(len(place) > 1 and key_of(place[0]) in SPLITS for place in places)
    if loose := [path.name for path, place in zip(recordings, places, strict=True) if not place]:
        cure = "put each in its class's sub-folder, or name a table of labels"
        raise DataError(f"{folder} has recordings with no label ({listed(loose)}): {cure}")
    items = [
        Item(path, (place[has_splits],), split=SPLITS[key_of(place[0])] if has_splits else "")
        for path, place in zip(recordings, places, strict=True)
    ]
    return Dataset(folder, items)
