"""Write the review page. It holds data only; its script draws the few recordings that are in view."""

import base64
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib.resources import files as package_files
from string import Template
from typing import Any, TextIO

from earmark.audio import Recording
from earmark.errors import AudioError, OptionError
from earmark.parallel import map_ahead
from earmark.review.media import RATE, media_of
from earmark.writers.records import file_record
from earmark.writers.report import Report, Shape

# A browser holds the whole page in memory.
MOST_RECORDINGS = 10_000
MOST_HOURS = 10
TOO_MUCH = f"a review page holds at most {MOST_RECORDINGS:,} recordings and {MOST_HOURS} hours: make several"


def check_size(files: Sequence[str]) -> None:
    """Refuse before any work is done, on what the files say of their length."""
    if len(files) > MOST_RECORDINGS:
        raise OptionError(TOO_MUCH)
    seconds = 0.0
    for file in filter(os.path.isfile, files):
        # A small file can hardly be long, and `write_page` counts again.
        if os.path.getsize(file) * len(files) > MOST_HOURS * 3600 * 1000:  # noqa: PTH202
            with suppress(AudioError):
                next(iter(recording := Recording(file, RATE)), None)
                seconds += recording.stated_duration or 0
        if seconds > MOST_HOURS * 3600:
            raise OptionError(TOO_MUCH)


def write_page(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    page, style, script = (
        (package_files(__package__) / f"page.{part}").read_text("utf-8") for part in ("html", "css", "js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    out.write(Template(page).substitute(style=style, script_digest=digest))
    workers = shape.threads if shape.threads > 1 else 0
    for record, media in map_ahead(partial(_entry, in_parallel=workers > 0), _within_limit(reports), workers):
        out.write(_element("record", record) + _element("media", media))
    out.write(f"<script>{script}</script>\n")


def _within_limit(reports: Iterable[Report]) -> Iterable[Report]:
    seconds = 0.0
    for report in reports:
        seconds += report.timeline.duration if report.result else 0
        if seconds > MOST_HOURS * 3600:
            raise OptionError(TOO_MUCH)
        yield report


def _entry(report: Report, in_parallel: bool) -> tuple[dict[str, Any], dict[str, Any] | None]:
    # A pipe cannot be read again, and a file may have gone: their spans are still shown.
    with suppress(AudioError):
        if report.result and os.path.isfile(report.file):  # noqa: PTH113
            return file_record(report), media_of(report.file, in_parallel)
    return file_record(report), None


def _element(kind: str, content: object) -> str:
    """With no `<` in it, no name can end the element."""
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>\n'
