"""Put a run's reports where its plan says."""

import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from earmark.archive.errors import OutputError
from earmark.archive.keeper import Keeper, cannot_write
from earmark.archive.output import TEXT, write_file
from earmark.writers.report import Report, Shape
from earmark_cli.plan import Plan


def deliver(reports: Iterator[Report], plan: Plan, keeper: Keeper | None, shape: Shape, stdout: TextIO) -> None:
    if plan.place == "folder":
        deque(reports, 0)  # Each is written as it passes.
    elif keeper and plan.output:
        # An empty annotation file would say that nothing was heard.
        kept = [report for report in reports if report.result] if plan.form.per_recording else reports
        if kept:
            write_file(kept, plan.output, keeper, plan.form, shape)
    elif plan.output:
        with cannot_write(plan.output), plan.output.open("a", **TEXT) as out:
            plan.form.writer()(reports, out, shape)
    else:
        _write_standard_output(reports, plan, shape, stdout)


def _write_standard_output(reports: Iterator[Report], plan: Plan, shape: Shape, out: TextIO) -> None:
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(**TEXT)
    try:
        with cannot_write("to standard output"):
            plan.form.writer()(reports, out, shape)
            out.flush()
    except OutputError:
        # Otherwise Python tries the same bytes again as it ends, and prints a traceback.
        with suppress(OSError):
            out.close()
        raise
