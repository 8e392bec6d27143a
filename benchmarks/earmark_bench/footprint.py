"""What loading a bundle costs a fresh process."""

import sys
import tempfile
from pathlib import Path

from earmark.features import SAMPLE_RATE, Floats
from earmark_bench.features.processes import run_watched
from earmark_bench.timing import as_wav

# Graphs are opened when first needed, so that is timed too. A long call varies by more than loading takes.
LOAD_AND_CALL = """
import sys, time, earmark, earmark.network
folder, device, threads, exact, verb, clip = sys.argv[1:]
seconds = []

def timed(function):
    def run(*arguments, **options):
        started = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - started)
        return result
    return run

model = timed(earmark.load)(folder, device=device, threads=int(threads), exact=exact == "True")
earmark.network.open_session = timed(earmark.network.open_session)
getattr(model, verb)(clip)
print(sum(seconds) * 1000)
"""


def load_footprint(
    bundle: Path, device: str, threads: int, exact: bool, verb: str, clip: Floats
) -> tuple[float, float]:
    """Milliseconds to load, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.wav")
        path.write_bytes(as_wav(clip, SAMPLE_RATE).getvalue())
        found = run_watched([sys.executable, "-c", LOAD_AND_CALL, bundle, device, threads, exact, verb, path])
    return float(found.output), found.peak_megabytes
