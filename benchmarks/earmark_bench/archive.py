"""`earmark label FOLDER --output FILE` on many short clips, as a whole process with its workers.

Run `python -m earmark_bench.archive [COUNT...]`. Ten thousand clips need 0.8 GB of temporary space.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import soundfile

from earmark.parallel import usable_cores
from earmark_bench.works import Material
from earmark_export.sounds import SAMPLE_RATE

COUNTS = (1_000, 10_000)
SHORTEST_SECONDS, LONGEST_SECONDS = 1, 4
TALK_SECONDS = 600
CLIPS_PER_FOLDER = 500
POLL_SECONDS = 0.25


def write_clips(folder: Path, count: int) -> None:
    """Speech and bursts, cut at random, so that lengths are mixed and no two clips are the same."""
    random = np.random.default_rng(0)
    talk = Material.read(None, None).talk(random, TALK_SECONDS)
    for index in range(count):
        length = random.integers(SHORTEST_SECONDS * SAMPLE_RATE, LONGEST_SECONDS * SAMPLE_RATE)
        start = random.integers(len(talk) - length)
        path = folder / f"{index // CLIPS_PER_FOLDER:03}" / f"{index:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, talk[start : start + length], SAMPLE_RATE, "PCM_16")


def label(clips: Path, output: Path) -> tuple[float, float]:
    """Seconds, and the peak of the megabytes that all its processes hold together."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "earmark_cli", "label", str(clips), "--output", str(output)]
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            status = process.wait(POLL_SECONDS)
            break
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, peak / 1e6


def main() -> None:
    print(f"16 kHz WAV, {SHORTEST_SECONDS} to {LONGEST_SECONDS} s each, on {usable_cores()} cores\n")
    print("| Clips | Seconds | Clips a second | Peak memory, MB | Again, with nothing changed, s |")
    print("|--:|--:|--:|--:|--:|")
    for count in [int(argument) for argument in sys.argv[1:]] or COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            clips, output = Path(folder, "clips"), Path(folder, "events.jsonl")
            write_clips(clips, count)
            seconds, peak = label(clips, output)
            done = output.read_bytes().count(b'"events"')
            again, _ = label(clips, output)
        print(f"| {done:,} | {seconds:.1f} | {done / seconds:.0f} | {peak:.0f} | {again:.1f} |", flush=True)


if __name__ == "__main__":
    main()
