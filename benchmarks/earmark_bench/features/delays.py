"""How long after its end `Model.stream` reports an event, and what low latency costs."""

import time
from collections.abc import Iterator

import numpy as np

import earmark
from earmark import Event, Model
from earmark.features import Floats
from earmark_bench.features.inputs import RATE

BLOCK_SAMPLES = RATE // 50


def delay_table(samples: Floats) -> Iterator[str]:
    model = earmark.load(device="cpu", threads=1)
    labelled = model.label((samples, RATE)).events
    yield "| Stream | Events | Median delay, s | Longest, s | Recall of `label` | Precision | Share of a core |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for name, low_latency in (("Default", False), ("Low latency", True)):
        started = time.process_time()
        found = _stream(model, samples, low_latency)
        load = (time.process_time() - started) * RATE / len(samples)
        events, delays = list(found), list(found.values())
        agreement = f"{_share_found(labelled, events):.0%} | {_share_found(events, labelled):.0%}"
        yield f"| {name} | {len(events)} | {np.median(delays):.2f} | {max(delays):.2f} | {agreement} | {load:.1%} |"


def _stream(model: Model, samples: Floats, low_latency: bool) -> dict[Event, float]:
    """Each event's delay: the sound taken past its end, and the computing since the last block came."""
    taken, arrived = 0, 0.0

    def blocks() -> Iterator[Floats]:
        nonlocal taken, arrived
        for start in range(0, len(samples), BLOCK_SAMPLES):
            taken, arrived = start + BLOCK_SAMPLES, time.perf_counter()
            yield samples[start:taken]

    events = model.stream(blocks(), RATE, low_latency=low_latency)
    return {event: taken / RATE - event.end + time.perf_counter() - arrived for event in events}


def _share_found(events: list[Event], among: list[Event]) -> float:
    """Those that overlap an event of the same label."""
    return float(
        np.mean([any(e.label == o.label and e.start < o.end and o.start < e.end for o in among) for e in events])
    )
