"""`earmark label` and `earmark classify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from earmark_cli import loading
from earmark_cli.failures import plain_errors


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", readable=False, help="Audio or video files, or folders.")
]
FormatOption = Annotated[Format, typer.Option("--format", "-f")]


def label(
    paths: Paths,
    model: loading.ModelName = "voice",
    output_format: FormatOption = Format.table,
    only: Annotated[str | None, typer.Option(metavar="LABEL,...", help="Only these labels or families.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="P", help="In place of the model's thresholds.")] = None,
    head: loading.Heads = None,
    activation: loading.Activation = None,
    exact: loading.Exact = False,
    device: loading.Device = "auto",
    threads: loading.Threads = None,
    trust_remote_code: loading.TrustRemoteCode = False,
) -> None:
    """Say what was heard, and when.

    \b
    Examples:
      earmark label talk.mp3
      earmark label podcasts/ --only laugh,cough --format csv > events.csv
    """
    from earmark.writers.spreadsheet import EVENT_COLUMNS
    from earmark_cli.running import report_on

    with plain_errors():
        options = {"device": device, "threads": threads, "heads": head, "activation": activation, "exact": exact}
        loaded = loading.open_model(model, trust_remote_code, **options)
        wanted = only.split(",") if only else None
        loaded.check_options(wanted, threshold)
        report_on(
            paths,
            lambda path, progress: loaded.label(path, only=wanted, threshold=threshold, progress=progress),
            loaded.options.thread_count,
            output_format,
            EVENT_COLUMNS,
        )


def classify(
    paths: Paths,
    model: loading.ModelName = "voice",
    output_format: FormatOption = Format.table,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many labels to give.")] = 5,
    head: loading.Heads = None,
    activation: loading.Activation = None,
    exact: loading.Exact = False,
    device: loading.Device = "auto",
    threads: loading.Threads = None,
    trust_remote_code: loading.TrustRemoteCode = False,
) -> None:
    """Score each file as a whole.

    \b
    Examples:
      earmark classify clip.wav
      earmark classify clips/ --top 1 --format jsonl
    """
    from dataclasses import replace

    from earmark import Classification
    from earmark.model import Progress
    from earmark.writers.spreadsheet import SCORE_COLUMNS
    from earmark_cli.running import report_on

    def best_labels(path: Path, progress: Progress) -> Classification:
        result = loaded.classify(path, progress=progress)
        return replace(result, scores=result.top(top))

    with plain_errors():
        options = {"device": device, "threads": threads, "heads": head, "activation": activation, "exact": exact}
        loaded = loading.open_model(model, trust_remote_code, **options)
        loaded.check_options()
        report_on(paths, best_labels, loaded.options.thread_count, output_format, SCORE_COLUMNS)
