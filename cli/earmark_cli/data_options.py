"""What `train`, `splice` and `eval` share: their options for labelled data, a progress bar, and showing figures."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from earmark_cli import loading

if TYPE_CHECKING:
    from earmark import Model
    from earmark_train.evaluation.paired import Comparison
    from earmark_train.evaluation.results import Evaluation

REPORT_MARK = b'<meta name="generator" content="earmark eval">'

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A folder with a sub-folder for each class, a table, or Audacity, Raven or Praat labels."
    ),
]
AudioFolder = Annotated[
    Path | None,
    typer.Option("--audio", metavar="DIR", help="Where the recordings are.  [default: beside the labels]"),
]
Only = Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="Leave the other classes out.")]
Folds = Annotated[
    list[str] | None, typer.Option("--fold", metavar="OLD=NEW", help="Count one class as another. May be repeated.")
]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of scores.  [default: score]")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
Format = Annotated[Literal["table", "json"], typer.Option("--format", "-f", metavar="F", help="table or json.")]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write an HTML page, with the worst mistakes to listen to.")
]


def split_names(lists: list[str] | None, known: list[str]) -> tuple[str, ...]:
    """A name that is known whole keeps its commas."""
    from earmark_train.tables.names import key_of

    keys = set(map(key_of, known))
    names = (name for text in lists or () for name in ([text] if key_of(text) in keys else text.split(",")))
    return tuple(name.strip() for name in names if name.strip())


def open_for_files(name: str, trust_remote_code: bool, threads: int, **options: Any) -> "Model":
    """For throughput: several files share the cores."""
    from earmark.placement import MOST_DEFAULT_STREAMS

    streams = min(threads, MOST_DEFAULT_STREAMS)
    return loading.open_model(name, trust_remote_code, threads=threads, streams=streams, **options)


@contextmanager
def counting(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives what to call after each step, from any thread."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


def check_report(path: Path | None) -> None:
    """Before the work: only an earlier report is written over."""
    from earmark import OptionError

    if path is None:
        return
    if path.exists():
        with path.open("rb") as file:
            if (start := file.read(200)) and REPORT_MARK not in start:
                raise OptionError(f"{path} exists, and is not a report of earmark's; name another file")
    elif not path.absolute().parent.is_dir():
        raise OptionError(f"there is no folder {path.parent} for the report")


def show(result: "Evaluation | Comparison", output_format: str, report: Path | None, title: str) -> None:
    from earmark_train.evaluation.text import as_json, as_text

    print(as_json(result) if output_format == "json" else as_text(result), flush=True)
    if report:
        from earmark_train.evaluation.report import report_page

        report.write_text(report_page(result, title), encoding="utf-8")
