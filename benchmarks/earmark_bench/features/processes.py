"""The time and the peak memory of a fresh process, with the processes that it starts."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from earmark import EarmarkError

# Polling costs the cores that are being timed, so it slows down as a run goes on.
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.02, 0.25


@dataclass(frozen=True)
class Footprint:
    seconds: float
    peak_megabytes: float
    output: str


def run_watched(command: Sequence[object], stdin: Path | None = None, env: Mapping[str, str] = os.environ) -> Footprint:
    """Memory is polled, since a child inherits its parent's high-water mark."""
    peak, ended = 0, threading.Event()

    def watch(process: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(min(FIRST_POLL_SECONDS + (time.perf_counter() - started) / 20, LAST_POLL_SECONDS)):
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))

    with Path(stdin or os.devnull).open("rb") as given, tempfile.TemporaryFile() as out:
        started = time.perf_counter()
        with psutil.Popen(list(map(str, command)), stdin=given, stdout=out, stderr=subprocess.PIPE, env=env) as child:
            threading.Thread(target=watch, args=(child,), daemon=True).start()
            try:
                complaints = child.communicate()[1].decode(errors="replace")
            finally:
                ended.set()
        seconds = time.perf_counter() - started
        if child.returncode:
            raise EarmarkError(f"a measured process failed: {complaints.strip()[-300:]}")
        out.seek(0)
        return Footprint(seconds, peak / 1e6, out.read().decode(errors="replace"))
