"""Carry a job out: join the stages that a call asks for, and say how it went."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import typer

from earmark.archive.job import Job
from earmark.archive.local import run_locally
from earmark.archive.names import stems_of
from earmark.archive.output import keep_file, keep_folder, write_each
from earmark.archive.run import run_job
from earmark.archive.tasks import Runner
from earmark.errors import OptionError
from earmark.results import Timeline
from earmark.writers.report import Report, Shape
from earmark_cli.delivery import deliver
from earmark_cli.failures import FAILED, complain, needs_extra
from earmark_cli.plan import Plan
from earmark_cli.progress import Bar

INTERRUPTED = 130
MOST_CAUSES_LISTED = 4
ROWS = {"label": "events", "classify": "scores", "embed": "embedding"}


@dataclass(frozen=True)
class Extras:
    ray: str | None = None
    clips: Path | None = None
    transcript: Path | None = None
    pauses: bool = True
    audio_url: str = Shape.audio_url


@dataclass
class _Tally:
    done: int = 0
    events: int = 0
    failures: Counter[str] = field(default_factory=Counter)


def carry_out(job: Job, plan: Plan, extras: Extras) -> None:
    tally = _Tally()
    if extras.ray and job.models[0].options.device == "auto":
        job = job.with_options(device="cpu")  # This machine's devices say nothing of the cluster's.
    try:
        with closing(Bar()) as bar, ExitStack() as stack:
            _run(job, plan, extras, bar, tally, stack)
    except KeyboardInterrupt:
        complain("stopped" if plan.place == "stream" else "stopped; the same command goes on from here")
        raise typer.Exit(INTERRUPTED) from None
    failures, total = tally.failures, tally.done + tally.failures.total()
    if tally.done and plan.place != "stream":
        # A file with no events must not look like a failure, nor a table for people like another format.
        what = (
            _counted(tally.events, "event") if job.verb == "label" else f"the results of {_counted(tally.done, 'file')}"
        )
        complain(f"wrote {what} as {plan.format_name} to {plan.output}")
    if failures and total > 1:
        causes = "; ".join(f"{cause} ({count})" for cause, count in failures.most_common(MOST_CAUSES_LISTED))
        more = "; and others" if len(failures) > MOST_CAUSES_LISTED else ""
        complain(f"{failures.total():,} of {total:,} files failed: {causes}{more}")
    if failures:
        raise typer.Exit(FAILED)


def _run(job: Job, plan: Plan, extras: Extras, bar: Bar, tally: _Tally, stack: ExitStack) -> None:
    threads, runner = job.models[0].options.thread_count, _runner(extras.ray)
    shape = Shape(
        "caption" if extras.transcript else ROWS[job.verb], job.tags, job.model_names[0], threads, extras.audio_url
    )
    clip_keeper = None
    if extras.clips:
        from earmark.archive.clips import CLIP_RECORDS, cut_each

        clip_keeper = stack.enter_context(keep_folder(extras.clips, plan.overwrite, CLIP_RECORDS))
        # The clips of an earlier run may lie among the recordings.
        plan = replace(plan, files=[file for file in plan.files if not clip_keeper.wrote(file)])
        if not plan.files:
            raise OptionError(f"the only recordings are the clips in {extras.clips}")
    stems = stems_of(plan.files, plan.given) if plan.place == "folder" or extras.clips or extras.transcript else {}
    outputs = _outputs(plan, stems)
    captioner = None
    if extras.transcript:
        from earmark.archive.captioning import Captioner

        if plan.output == extras.transcript.resolve() and plan.place == "file":
            raise OptionError(f"the output {plan.output} is the transcript")
        captioner = Captioner(extras.transcript, job, plan.files, stems, extras.pauses)
    keeper = None
    if plan.output and plan.place != "stream":
        keeper = stack.enter_context((keep_file if plan.place == "file" else keep_folder)(plan.output, plan.overwrite))

    reports: Iterable[Report] = stack.enter_context(
        closing(run_job(job, plan.files, keeper.records if keeper else None, runner, bar))
    )
    if captioner:
        reports = captioner.caption_each(reports, outputs)
    if clip_keeper:
        reports = stack.enter_context(closing(cut_each(reports, stems, clip_keeper, threads)))
    if keeper and plan.place == "folder":
        reports = write_each(reports, outputs, keeper, plan.form, shape)
    out = sys.stdout
    # What a library prints, as Ray does when a worker dies, must not land among the results.
    with redirect_stdout(sys.stderr):
        deliver(_tallied(reports, tally, bar, plan.place == "stream" and out.isatty()), plan, keeper, shape, out)


def _runner(address: str | None) -> Runner:
    if address is None:
        return run_locally
    with needs_extra("ray"):
        from earmark.archive.cluster import run_on_ray
    return partial(run_on_ray, address)


def _outputs(plan: Plan, stems: dict[str, str]) -> dict[str, Path]:
    folder = plan.output if plan.place == "folder" else None
    return {file: folder / (stem + plan.form.suffix) for file, stem in stems.items()} if folder else {}


def _tallied(reports: Iterable[Report], tally: _Tally, bar: Bar, onto_terminal: bool) -> Iterator[Report]:
    for report in reports:
        bar.delivered()
        if problem := report.error or (report.result and report.result.warning):
            with bar.hidden():
                complain(f"{report.file}: {problem}")
        if report.error:
            tally.failures[_kind_of(report.error)] += 1
        else:
            tally.done += 1
            tally.events += len(report.result.events) if isinstance(report.result, Timeline) else 0
        if onto_terminal:
            with bar.hidden():
                yield report
        else:
            yield report


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _kind_of(error: str) -> str:
    """Without the paths that some messages hold."""
    if error.endswith("--overwrite"):
        return "a file was in the way"
    return "no usable transcript" if "transcript " in error else error
