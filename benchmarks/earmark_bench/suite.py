"""Measure one model on each device, with or without its peers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import earmark
from earmark import Model, Timeline
from earmark.features import Floats
from earmark.manifest import Encoder
from earmark.windows import cut_windows
from earmark_bench.footprint import load_footprint
from earmark_bench.rows import EARMARK, EXACT, PYTORCH, STOCK_INT8, Row
from earmark_bench.timing import call, split_by_step, time_in_turn
from earmark_bench.works import Material, Work, works_for
from earmark_quantize.fidelity import Figures, centred_cosine, measure

if TYPE_CHECKING:
    from earmark_bench.peers import Peers

BROWSER_BACKENDS = {"wasm": "wasm", "browser-webgpu": "webgpu"}
SPLIT_CLIPS = 3

log = logging.getLogger("earmark.bench")


@dataclass(frozen=True)
class Plan:
    material: Material
    timed_clips: int
    # With peers, fidelity is measured afresh on this many of the work's clips. Otherwise it is the export's.
    judged_clips: int


class ModelBench:
    def __init__(self, model: Model, plan: Plan, peers: Sequence["Peers"] = ()) -> None:
        """`peers` has one for each stage: the model's, then its namer's."""
        self.model, self.plan, self.peers = model, plan, peers
        self.folder = model.bundle.folder
        self._judged: dict[tuple[str, str, bool], Figures] = {}
        self._references: dict[str, list[dict[str, Floats]]] = {}

    def rows(self, device: str, threads: int) -> Iterator[Row]:
        for work in works_for(self.model):
            log.info("%s on %s, %d threads: %s", self.model.manifest.name, device, threads, work.name)
            clips = work.clips(self.plan.material, max(round(self.plan.timed_clips * work.share), 2))
            rows = (self._in_browser if device in BROWSER_BACKENDS else self._in_python)(work, clips, device, threads)
            if stock := next((row for row in rows if row.runner == STOCK_INT8), None):
                for row in rows:
                    row.ratio = stock.total_ms / row.total_ms
            yield from rows

    def _row(self, work: Work, device: str, threads: int, runner: str, times: list[float], clips: list[Floats]) -> Row:
        where = f"{device}, {threads} thread{'s' * (threads > 1)}" if device in ("cpu", "wasm") else device
        seconds = sum(map(len, clips)) / self.model.sample_rate
        return Row.from_times((self.model.manifest.name, work.name, where, runner), times, seconds)

    def _in_python(self, work: Work, clips: list[Floats], device: str, threads: int) -> list[Row]:
        load = partial(earmark.load, self.folder, device=device, threads=threads)
        models = {EARMARK: load()}
        if any(encoder.approximate for encoder in self._encoders_used(models[EARMARK], clips)):
            models[EXACT] = load(exact=True)
        runners: dict[str, Callable[[int], object]] = {
            name: partial(lambda model, index: call(model, work.verb, clips[index]), model)
            for name, model in models.items()
        }
        embeddings: dict[str, dict[int, Floats]] = {}
        if self.peers and device == "cpu":
            runners |= self._peer_runners(models[EARMARK], clips, threads, embeddings)

        times = time_in_turn(runners, len(clips))
        rows = {name: self._row(work, device, threads, name, each, clips) for name, each in times.items()}
        for name, model in models.items():
            row = rows[name]
            row.megabytes = sum(path.stat().st_size for path in self.folder.rglob("*")) / 1e6
            row.split_ms = split_by_step(model, work.verb, clips[: max(round(SPLIT_CLIPS * work.share), 1)])
            short = clips[0][: model.manifest.windowing.length]
            row.load_ms, row.peak_megabytes = load_footprint(
                self.folder, device, threads, name == EXACT, work.verb, short
            )
            row.fidelity = self._fidelity(model, work, clips)
        self._describe_peers(rows, embeddings)
        return list(rows.values())

    def _encoders_used(self, model: Model, clips: list[Floats]) -> list[Encoder]:
        own = model.network.encoder_for(min(max(map(len, clips)), model.manifest.windowing.length))
        return [own, *(model.namer.network.encoders if model.namer else ())]

    def _peer_runners(
        self, model: Model, clips: list[Floats], threads: int, embeddings: dict[str, dict[int, Floats]]
    ) -> dict[str, Callable[[int], object]]:
        """They get the same windows, and name the very spans that earmark finds."""
        stages = [peer.runners(threads) for peer in self.peers]
        windows = [[window.samples for window in cut_windows([clip], model.manifest.windowing)] for clip in clips]
        spans = [_named_spans(model.label((clip, model.sample_rate)), clip) if model.namer else [] for clip in clips]

        def run(name: str, index: int) -> None:
            embeddings.setdefault(name, {})[index] = [stages[0][name](window) for window in windows[index]][0]  # noqa: RUF015
            for span in spans[index]:
                stages[1][name](span)

        return {name: partial(run, name) for name in stages[0]}

    def _describe_peers(self, rows: dict[str, Row], embeddings: dict[str, dict[int, Floats]]) -> None:
        """Their fidelity is to PyTorch, on the clips that were timed."""
        if not embeddings:
            return
        from earmark_bench.peers import FILES

        stacked = {name: np.stack([each[index] for index in sorted(each)]) for name, each in embeddings.items()}
        for name, file in FILES.items():
            rows[name].megabytes = sum((peer.folder / file).stat().st_size for peer in self.peers) / 1e6
            if not self.model.namer:
                rows[name].fidelity = {"centred_cosine": centred_cosine(stacked[name], stacked[PYTORCH])}

    def _fidelity(self, model: Model, work: Work, clips: list[Floats]) -> Figures:
        if not self.peers or not self.plan.judged_clips or model.namer:
            return min(
                (e.fidelity for e in self._encoders_used(model, clips)), key=lambda f: f.get("centred_cosine", 1)
            )
        graphs = self.peers[0].graphs
        judged = work.clips(self.plan.material, max(round(self.plan.judged_clips * work.share), 2))
        if work.name not in self._references:
            self._references[work.name] = graphs.run(judged)
        key = (work.name, model.network.device, model.options.exact)
        if key not in self._judged:
            found = [model.network.run(clip) for clip in judged]
            self._judged[key] = measure(model.manifest, judged, found, self._references[work.name])
        return self._judged[key]

    def _in_browser(self, work: Work, clips: list[Floats], device: str, threads: int) -> list[Row]:
        from earmark_bench.browser import PeerGraph, time_in_browser

        peer = None
        if self.peers and device == "wasm" and not self.model.namer:
            peer = PeerGraph(*self.peers[0].stock_int8_for_wasm(), [self.peers[0].input(clip) for clip in clips])
        found = time_in_browser(
            self.folder, clips, backend="wasm" if device == "wasm" else "webgpu", threads=threads, repeats=1, peer=peer
        )
        calls = [each for clip in found.calls for each in clip]
        row = self._row(work, device, found.threads, EARMARK, [each.total for each in calls], clips)
        row.load_ms = found.load_ms
        row.split_ms = {
            step: float(np.mean([vars(c)[step] for c in calls])) for step in ("features", "graph", "scoring")
        }
        row.fidelity = self._encoders_used(self.model, clips)[0].fidelity
        peer_times = [each for clip in found.peer_ms for each in clip]
        return [row, self._row(work, device, found.threads, STOCK_INT8, peer_times, clips)] if peer else [row]


def _named_spans(timeline: Timeline, clip: Floats) -> list[Floats]:
    named = [event for event in timeline.events + timeline.dropped if event.top]
    return [clip[round(event.start * 16_000) : round(event.end * 16_000)] for event in named]
