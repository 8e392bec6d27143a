"""`earmark label` as a whole process: a cold start on a short clip, and hours of sound.

Run `python -m earmark_bench.long_files`. Ten hours need 1.2 GB of temporary space.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from earmark_bench.footprint import run_watched
from earmark_bench.works import Material
from earmark_export.sounds import SAMPLE_RATE

# Seconds of sound, and how many runs the median is of.
LENGTHS = ((5, 9), (3600, 3), (36_000, 1))
LOOP_SECONDS = 600


def main() -> None:
    talk = Material.read(None, None).talk(np.random.default_rng(0), LOOP_SECONDS)
    print("| 16 kHz WAV | Whole process, s | Times real time | Peak memory, MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "talk.wav")
        for seconds, runs in LENGTHS:
            with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
                for start in range(0, seconds, LOOP_SECONDS):
                    file.write(talk[: (seconds - start) * SAMPLE_RATE])
            found = [run_watched([sys.executable, "-m", "earmark_cli", "label", path]) for _ in range(runs)]
            taken, peak = statistics.median(each.seconds for each in found), max(each.peak_megabytes for each in found)
            name = f"{seconds} s" if seconds < 3600 else f"{seconds // 3600} h"
            print(f"| {name} | {taken:.2f} | {seconds / taken:,.0f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
