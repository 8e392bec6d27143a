"""The time and the peak memory of a fresh process."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from earmark import EarmarkError
from earmark.features import Floats
from earmark_bench.timing import as_wav

POLL_SECONDS = 0.01
# Graphs are opened when first needed, so loading is what the first call takes longer than the second.
LOAD_AND_CALL = """
import sys, time, earmark
folder, device, threads, exact, verb, clip = sys.argv[1:]
marks = [time.perf_counter()]
model = earmark.load(folder, device=device, threads=int(threads), exact=exact == "True")
for _ in range(2):
    getattr(model, verb)(clip)
    marks.append(time.perf_counter())
print(max(2 * marks[1] - marks[0] - marks[2], 0) * 1000)
"""


@dataclass(frozen=True)
class Footprint:
    seconds: float
    peak_megabytes: float
    output: str


def run_watched(command: Sequence[object]) -> Footprint:
    """Memory is polled, since a child inherits its parent's high-water mark."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as err:
        started, peak = time.perf_counter(), 0
        child = subprocess.Popen([str(part) for part in command], stdout=out, stderr=err)
        watched = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if child.returncode:
            raise EarmarkError(f"a measured process failed: {err.read()[-300:]}")
        return Footprint(seconds, peak / 1e6, out.read())


def load_footprint(
    bundle: Path, device: str, threads: int, exact: bool, verb: str, clip: Floats
) -> tuple[float, float]:
    """Milliseconds to load, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.wav")
        path.write_bytes(as_wav(clip, 16_000).getvalue())
        found = run_watched([sys.executable, "-c", LOAD_AND_CALL, bundle, device, threads, exact, verb, path])
    return float(found.output), found.peak_megabytes
