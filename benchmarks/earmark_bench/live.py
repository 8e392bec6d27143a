"""How long after its end `Model.stream` reports an event, and what low latency costs.

Run `python -m earmark_bench.live [RECORDING...]`. Without recordings it hears ten minutes of the packaged sounds.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np

import earmark
from earmark import Event, Model
from earmark.audio import read_samples
from earmark.features import Floats
from earmark_bench.works import Material
from earmark_export.sounds import SAMPLE_RATE

TALK_SECONDS = 600
BLOCK_SAMPLES = SAMPLE_RATE // 50


def stream(model: Model, samples: Floats, low_latency: bool) -> dict[Event, float]:
    """Each event's delay: the sound taken past its end, and the computing since the last block came."""
    taken, arrived = 0, 0.0

    def blocks() -> Iterator[Floats]:
        nonlocal taken, arrived
        for start in range(0, len(samples), BLOCK_SAMPLES):
            taken, arrived = start + BLOCK_SAMPLES, time.perf_counter()
            yield samples[start:taken]

    events = model.stream(blocks(), SAMPLE_RATE, low_latency=low_latency)
    return {event: taken / SAMPLE_RATE - event.end + time.perf_counter() - arrived for event in events}


def share_found(events: list[Event], among: list[Event]) -> float:
    """Those that overlap an event of the same label."""
    return float(
        np.mean([any(e.label == o.label and e.start < o.end and o.start < e.end for o in among) for e in events])
    )


def main() -> None:
    parts = list(map(read_samples, sys.argv[1:]))
    samples = np.concatenate(parts or [Material.read(None, None).talk(np.random.default_rng(0), TALK_SECONDS)])
    model = earmark.load(device="cpu", threads=1)
    labelled = model.label((samples, SAMPLE_RATE)).events
    print("| | Events | Median delay, s | Longest, s | Recall of `label` | Precision | Share of a core |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, low_latency in (("Default", False), ("Low latency", True)):
        started = time.process_time()
        found = stream(model, samples, low_latency)
        load = (time.process_time() - started) * SAMPLE_RATE / len(samples)
        events, delays = list(found), list(found.values())
        agreement = f"{share_found(labelled, events):.0%} | {share_found(events, labelled):.0%}"
        print(f"| {name} | {len(events)} | {np.median(delays):.2f} | {max(delays):.2f} | {agreement} | {load:.1%} |")


if __name__ == "__main__":
    main()
