"""Pick the fastest graph that is faithful to the float one."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import onnx

from earmark.devices import open_session
from earmark.features import Floats, featurize
from earmark.manifest import Manifest
from earmark.network import Outputs, run_graph
from earmark.parallel import map_ahead, usable_cores
from earmark.windows import pad_window
from earmark_quantize.fidelity import Figures, measure, shortfalls

MOST_STREAMS = 4

log = logging.getLogger("earmark.export")


def run_all(graph: onnx.ModelProto, inputs: Iterable[Outputs]) -> Iterator[Outputs]:
    """On all cores, in order."""
    streams = min(usable_cores(), MOST_STREAMS)
    session = open_session(graph.SerializeToString(), threads=usable_cores() // streams)
    return map_ahead(partial(run_graph, session), inputs, streams)


@dataclass(frozen=True)
class Graphs:
    """A model's graphs in memory, with the manifest that describes them."""

    manifest: Manifest
    encoder: onnx.ModelProto
    heads: onnx.ModelProto | None = None
    side: onnx.ModelProto | None = None

    def features(self, clip: Floats) -> Floats:
        return featurize(pad_window(clip, self.manifest.windowing), self.manifest.front_end)

    def run(self, clips: Sequence[Floats], encoder: onnx.ModelProto | None = None) -> list[Outputs]:
        """Each clip is one window. `encoder` takes the place of the model's own."""
        results = list(run_all(encoder or self.encoder, ({"features": self.features(clip)} for clip in clips)))
        if self.side:
            sides = run_all(self.side, ({"samples": pad_window(clip, self.manifest.windowing)} for clip in clips))
            results = [outputs | side for outputs, side in zip(results, sides, strict=True)]
        if self.heads:
            results = [outputs | logits for outputs, logits in zip(results, run_all(self.heads, results), strict=True)]
        return results


@dataclass(frozen=True)
class Verdict:
    recipe: str
    graph: onnx.ModelProto
    figures: Figures


Candidate = tuple[str, Callable[[], onnx.ModelProto]]


class Judge:
    """Holds clips that nothing was fitted to, and the float graph's answers to them."""

    def __init__(self, graphs: Graphs, stricter: Figures | None = None) -> None:
        self.graphs, self.stricter = graphs, stricter
        self.clips: list[Floats] = []
        self.reference: list[Outputs] = []
        self.last_shortfalls: list[str] = []

    def add(self, clips: Sequence[Floats]) -> None:
        log.info("running the float graph on %d clips", len(clips))
        self.clips += clips
        self.reference += self.graphs.run(clips)

    def for_clips_of(self, shortest: int, longest: int, stricter: Figures) -> Judge:
        """A judge with those of the clips whose lengths lie between the two."""
        judge = Judge(self.graphs, stricter)
        for clip, outputs in zip(self.clips, self.reference, strict=True):
            if shortest <= len(clip) <= longest:
                judge.clips.append(clip)
                judge.reference.append(outputs)
        return judge

    def first_faithful(self, candidates: Iterable[Candidate]) -> Verdict | None:
        return first_faithful_to_all([self], candidates)

    def verdict_on(self, recipe: str, graph: onnx.ModelProto) -> Verdict | None:
        figures = measure(self.graphs.manifest, self.clips, self.graphs.run(self.clips, graph), self.reference)
        self.last_shortfalls = shortfalls(figures, self.stricter)
        outcome = f"falls short: {'; '.join(self.last_shortfalls)}" if self.last_shortfalls else "passes"
        log.info("%s %s (centred cosine %.4f)", recipe, outcome, figures["centred_cosine"])
        return None if self.last_shortfalls else Verdict(recipe, graph, figures)


def first_faithful_to_all(judges: Sequence[Judge], candidates: Iterable[Candidate]) -> Verdict | None:
    """Candidates come fastest first, and are built only when their turn comes. The figures are the first judge's."""
    for recipe, build in candidates:
        graph = build()
        if (verdict := judges[0].verdict_on(recipe, graph)) and all(j.verdict_on(recipe, graph) for j in judges[1:]):
            return verdict
    return None
