"""Where a run's results go: a stream, one file, or a folder with a file for each recording."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.archive.errors import ConflictError
from earmark.archive.keeper import Keeper, cannot_write, hidden_beside, holds_data, refusal
from earmark.archive.records import Records
from earmark.writers.formats import Format
from earmark.writers.report import Report, Shape

FOLDER_RECORDS = ".earmark.resume"
# The same bytes on every system. A name that is not valid text shows its odd bytes as escapes.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": "\n"}


@contextmanager
def keep_folder(folder: Path, overwrite: bool, records_name: str = FOLDER_RECORDS) -> Iterator[Keeper]:
    with cannot_write(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with closing(Records(folder / records_name)) as records:
        yield Keeper(folder.resolve(), records, overwrite)


@contextmanager
def keep_file(path: Path, overwrite: bool) -> Iterator[Keeper]:
    """Refuses at once, before any work is done. `path` holds no links."""
    records_path = hidden_beside(path, "resume")
    with cannot_write(path):
        if not overwrite and holds_data(path) and not records_path.exists():
            raise refusal(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    with closing(Records(records_path)) as records:
        keeper = Keeper(path.parent, records, overwrite)
        keeper.check(path)
        yield keeper


def write_file(reports: Iterable[Report], path: Path, keeper: Keeper, form: Format, shape: Shape) -> None:
    """The results gather in a file with no name, which even a killed run does not leave behind."""
    with cannot_write(path), tempfile.TemporaryFile("w+", dir=path.parent, **TEXT) as spool:
        form.writer()(reports, spool, shape)
        spool.seek(0)
        with keeper.writing(path) as draft, draft.open("wb") as out:
            shutil.copyfileobj(spool.buffer, out)
            out.flush()
            os.fsync(out.fileno())


def write_each(
    reports: Iterable[Report], paths: Mapping[str, Path], keeper: Keeper, form: Format, shape: Shape
) -> Iterator[Report]:
    """Pass the reports on, with an error where a file was in the way."""
    write = form.writer()
    for report in reports:
        try:
            if report.result:
                with keeper.writing(paths[report.file], report.file) as draft, draft.open("w", **TEXT) as out:
                    write([report], out, shape)
        except ConflictError as error:
            report = replace(report, error=str(error))
        yield report
