"""Run one verb over many files, each failing alone."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import typer

from earmark import AudioError, Classification, Timeline
from earmark.files import find_recordings
from earmark.model import Progress
from earmark.parallel import map_ahead
from earmark.writers.jsonl import write_jsonl
from earmark.writers.report import Report
from earmark.writers.spreadsheet import write_csv
from earmark.writers.table import write_table
from earmark_cli.failures import FAILED, complain
from earmark_cli.progress import Bar

Verb = Callable[[Path, Progress], Timeline | Classification]


def report_on(paths: list[Path], verb: Verb, threads: int, output_format: str, columns: Sequence[str]) -> None:
    files = [file for path in paths for file in (list(find_recordings(path)) or [path] if path.is_dir() else [path])]
    bar, failed = Bar(len(files)), []

    def work(path: Path) -> Report:
        try:
            return Report(str(path), verb(path, partial(bar.advance, str(path))))
        except AudioError as error:
            return Report(str(path), error="no recordings found in this folder" if path.is_dir() else str(error))

    def reports() -> Iterator[Report]:
        for report in map_ahead(work, files, threads if threads > 1 else 0):
            bar.finish(report.file)
            with bar.hidden():
                if problem := report.result.warning if report.result else report.error:
                    complain(f"{report.file}: {problem}")
                if report.error:
                    failed.append(report.file)
                yield report

    writers = {"table": write_table, "jsonl": write_jsonl, "csv": partial(write_csv, columns=columns)}
    writers[output_format](reports(), sys.stdout)  # type: ignore[operator]
    if failed:
        raise typer.Exit(FAILED)
