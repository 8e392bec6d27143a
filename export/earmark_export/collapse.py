"""Run a short clip with a few tokens that stand for all of its padding.

The padding's positions are grouped by what the model makes of them, and one of each group stands for it: the
logarithm of the group's size is added to its attention scores, and it counts that often in a mean. A stand-in
misses its neighbours, so after each block a fitted nudge puts it back on the path that it takes in the full model.
A fitted linear map takes out what error is left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeCV
from sklearn.metrics import pairwise_distances_argmin
from sklearn.random_projection import GaussianRandomProjection

from earmark.features import Floats
from earmark.network import Outputs
from earmark_export.layers import Linear
from earmark_export.towers.padded import PaddedTower
from earmark_quantize.attention import key_bias
from earmark_quantize.graph import Graph, Value
from earmark_quantize.judge import run_all

TRACED_CLIPS = 16
ANSWER_WEIGHT = 2.0
GROUPING_WIDTH = 384
MOST_CORRECTION_ROWS = 6000


@dataclass(frozen=True)
class StandIns:
    # Each stand-in's own position, and for each position the stand-in of its group.
    places: NDArray[np.int64]
    groups: NDArray[np.int64]
    # For each block, [stand-ins, width].
    nudges: tuple[Floats, ...] = ()
    correction: Linear | None = None


class Collapser:
    """Learns from the full float model, on short clips, what it needs to build collapsed graphs."""

    def __init__(self, tower: PaddedTower, features: Sequence[Floats]) -> None:
        self.tower, self.features = tower, list(features[:TRACED_CLIPS])
        self.pooled: list[Floats] = []
        totals = np.zeros((len(tower.blocks), *tower.positions.shape), np.float32)
        counts = np.zeros((len(tower.positions), 1), np.float32)
        endings = []
        for outputs in run_all(self._full_graph(traced=True), _inputs(self.features)):
            real = len(outputs["real"])
            totals[:, real:] += outputs["states"][:, real:]
            counts[real:] += 1
            self.pooled.append(outputs["pooled"])
            endings.append((real, outputs["ending"]))
        self.add(features[TRACED_CLIPS:])
        # The mean state of each position after each block, when it is padding.
        self.paths = totals / np.maximum(counts, 1)
        # Each clip's final tokens, with the padding's mean where the clip's own are.
        padding = np.arange(len(counts))[:, None] >= np.array([real for real, _ in endings])[:, None, None]
        stacked = np.stack([ending for _, ending in endings])
        self.endings = np.where(padding, stacked, (stacked * padding).sum(axis=0) / np.maximum(counts, 1))
        self.first_padding = int(np.argmax(counts[:, 0] >= counts.max() / 4))

    def add(self, features: Sequence[Floats]) -> None:
        """More clips for the correction to learn from."""
        self.features += features
        self.pooled += [outputs["pooled"] for outputs in run_all(self._full_graph(traced=False), _inputs(features))]

    def fit(self, count: int, prepare: Callable[[onnx.ModelProto], onnx.ModelProto]) -> StandIns:
        """`prepare` quantizes a graph, so that the correction also takes out rounding's error."""
        stand_ins = self._with_nudges(self._grouped(count))
        graph = Graph()
        graph.output("pooled", pool_collapsed(self.tower, stand_ins, self.tower.input(graph)), None)
        found = [outputs["pooled"] for outputs in run_all(prepare(graph.model()), _inputs(self.features))]
        return replace(stand_ins, correction=fit_correction(found, self.pooled))

    def _full_graph(self, traced: bool) -> onnx.ModelProto:
        graph, tower = Graph(), self.tower
        features = tower.input(graph)
        needed = tower.needed(features)
        states = tower.states(features, keep=None if traced else needed)[1:]
        graph.output("pooled", tower.pool(states[-1] if needed is None else states[-1].slice(1, 0, needed)), None)
        if traced:
            graph.output("states", graph.Concat(*(graph.Unsqueeze(state, [1]) for state in states), axis=1), None)
            graph.output("ending", tower.final_norm(states[-1]), None)
            graph.output("real", tower.real_tokens(features)[0], None)
        return graph.model()

    def _grouped(self, count: int) -> StandIns:
        """By where each position ends up, and by how it answers to the clips. Earlier layers group worse."""
        mean = self.endings.mean(axis=0)
        answers = (self.endings - mean) * ANSWER_WEIGHT / len(self.endings) ** 0.5
        points = GaussianRandomProjection(GROUPING_WIDTH, random_state=0).fit_transform(np.hstack([mean, *answers]))
        points = points[self.first_padding :]
        centres = KMeans(min(count, len(points)), n_init=1, max_iter=20, random_state=0).fit(points).cluster_centers_
        places = np.unique(pairwise_distances_argmin(centres, points))
        groups = pairwise_distances_argmin(points, points[places])
        return StandIns(places + self.first_padding, np.pad(groups, (self.first_padding, 0), mode="edge"))

    def _with_nudges(self, stand_ins: StandIns) -> StandIns:
        """Block by block, as each nudge changes all that follows."""
        graph = Graph()
        start = _Start(self.tower, stand_ins, self.tower.input(graph))
        graph.output("tokens", start.tokens, None)
        graph.output("bias", start.score_bias, None)
        graph.output("rows", graph.Unsqueeze(start.rows, [0]), None, np.int64)
        clips = list(run_all(graph.model(), _inputs(self.features[:TRACED_CLIPS])))
        rows = [clip["rows"].astype(np.int64) for clip in clips]
        uses = (
            np.bincount(np.concatenate(rows), minlength=len(stand_ins.places) + 1)[1:, None].clip(1).astype(np.float32)
        )
        nudges: list[Floats] = []
        for block, path in zip(self.tower.blocks, self.paths, strict=True):
            graph = Graph()
            tokens, bias = graph.input("tokens", [1, None, path.shape[1]]), graph.input("bias", [1, 1, None, None])
            graph.output("next", block(tokens, lambda _, bias=bias: bias), None)  # type: ignore[misc]
            results = [outputs["next"] for outputs in run_all(graph.model(), clips)]
            misses = np.zeros((len(stand_ins.places) + 1, path.shape[1]), np.float32)
            wanted = _with_zero_row(path[stand_ins.places])
            for own, result in zip(rows, results, strict=True):
                misses[own] += wanted[own] - result
            nudges.append(np.asarray(misses[1:] / uses, np.float32))
            for clip, own, result in zip(clips, rows, results, strict=True):
                clip["tokens"] = result + _with_zero_row(nudges[-1])[own]
        return replace(stand_ins, nudges=tuple(nudges))


class _Start:
    """The clip's own tokens, then the stand-ins whose groups are not all inside the clip."""

    def __init__(self, tower: PaddedTower, stand_ins: StandIns, features: Value) -> None:
        graph, count = features.graph, len(stand_ins.places)
        real, padding = tower.real_tokens(features)
        self.real = real.size(1)
        members = graph.Equal(stand_ins.groups[:, None], np.arange(count)).cast(np.float32)
        sizes = graph.ReduceSum(members.slice(0, self.real), [0], keepdims=0)
        alive = graph.NonZero(sizes).reshape(-1)
        self.sizes = graph.Gather(sizes, alive)
        positions = graph.constant(tower.positions)
        own, others = positions.slice(0, 0, self.real), graph.Gather(positions, graph.Gather(stand_ins.places, alive))
        self.tokens = graph.Concat(real + own, padding + others, axis=1)
        in_front = graph.Concat(self.real, [0], axis=0)
        # Each token's row in a table of nudges: 0 for the clip's own.
        self.rows = graph.Pad(alive + 1, in_front)
        self.score_bias = key_bias(graph.Pad(graph.Log(self.sizes), in_front), self.tokens)


def pool_collapsed(tower: PaddedTower, stand_ins: StandIns, features: Value) -> Value:
    graph, needed = features.graph, tower.needed(features)
    start = _Start(tower, stand_ins, features)
    tokens = start.tokens
    for block, nudge in zip(tower.blocks, stand_ins.nudges, strict=True):
        if block is tower.blocks[-1] and needed is not None:
            return tower.pool(block(tokens, lambda _: start.score_bias.slice(2, 0, needed), keep=needed))
        tokens = block(tokens, lambda _: start.score_bias) + graph.Gather(_with_zero_row(nudge), start.rows)
    return tower.pool(tokens.slice(1, 0, start.real), (tokens.slice(1, start.real), start.sizes))


def collapsed_graph(tower: PaddedTower, stand_ins: StandIns) -> onnx.ModelProto:
    graph = Graph()
    pooled = pool_collapsed(tower, stand_ins, tower.input(graph))
    with graph.in_float():
        tower.finish(pooled + stand_ins.correction(pooled) if stand_ins.correction else pooled)
    return graph.model()


def fit_correction(found: Sequence[Floats], wanted: Sequence[Floats]) -> Linear:
    """From what was found to what must be added. The ridge is as strong as leaving one out asks."""
    rows, targets = (np.concatenate([np.atleast_2d(each) for each in side]) for side in (found, wanted))
    step = -(-len(rows) // MOST_CORRECTION_ROWS)
    rows, targets = rows[::step].astype(np.float64), targets[::step]
    strengths = rows.var(axis=0).sum() * np.logspace(-2.5, 3, 12)
    ridge = RidgeCV(strengths).fit(rows, targets - rows)
    return Linear(ridge.coef_.T.astype(np.float32), ridge.intercept_.astype(np.float32))


def _with_zero_row(nudge: Floats) -> Floats:
    return np.pad(nudge, ((1, 0), (0, 0)))


def _inputs(features: Sequence[Floats]) -> Iterator[Outputs]:
    return ({"features": each} for each in features)
