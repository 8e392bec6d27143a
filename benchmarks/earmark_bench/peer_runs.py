"""The peers on one work's clips. They get earmark's windows, and name the very spans that earmark finds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from earmark import Model
from earmark.features import Floats
from earmark.windows import cut_windows
from earmark_bench.peers import FILES, Peers
from earmark_bench.rows import PYTORCH, STOCK_FLOAT, STOCK_INT8, Row
from earmark_bench.timing import Runner
from earmark_quantize.fidelity import centred_cosine

# It would take half of the run, and no ratio rests on it.
PYTORCH_SHARE = 0.25


class PeerRuns:
    def __init__(self, peers: Sequence[Peers], model: Model, clips: list[Floats], threads: int) -> None:
        """`peers` has one for each stage: the model's, then its namer's."""
        self.peers = peers
        self.stages = [peer.runners(threads) for peer in peers]
        self.windows = [[window.samples for window in cut_windows([clip], model.manifest.windowing)] for clip in clips]
        self.spans = [_named_spans(model, clip) for clip in clips]
        self.embeddings: dict[str, dict[int, Floats]] = {name: {} for name in self.stages[0]}

    def runners(self) -> dict[str, Runner]:
        count = len(self.windows)
        counts = dict.fromkeys(self.stages[0], count) | {PYTORCH: max(round(count * PYTORCH_SHARE), 1)}
        return {name: Runner(partial(self._run, name), partial(self._warm_up, name), counts[name]) for name in counts}

    def describe(self, rows: dict[str, Row]) -> None:
        """Add their sizes, and how near int8 came to float on the clips that were timed."""
        for name, file in FILES.items():
            rows[name].megabytes = sum((peer.folder / file).stat().st_size for peer in self.peers) / 1e6
        if len(self.stages) == 1:
            rounded, exact = (np.stack(list(self.embeddings[name].values())) for name in (STOCK_INT8, STOCK_FLOAT))
            rows[STOCK_INT8].fidelity = {"centred_cosine": centred_cosine(rounded, exact)}

    def _run(self, name: str, index: int) -> None:
        self.embeddings[name][index], *_ = map(self.stages[0][name], self.windows[index])
        for span in self.spans[index]:
            self.stages[1][name](span)

    def _warm_up(self, name: str) -> None:
        for stage in self.stages:
            stage[name](self.windows[0][0])


def _named_spans(model: Model, clip: Floats) -> list[Floats]:
    if not model.namer:
        return []
    timeline, rate = model.label((clip, model.sample_rate)), model.sample_rate
    named = [event for event in timeline.events + timeline.dropped if event.top]
    return [clip[round(event.start * rate) : round(event.end * rate)] for event in named]
