"""Run a waveform stem's first layer with a fraction of its channels.

Its 512 channels hear the same ten samples, so a few can stand in for the rest. That fails on their whole outputs, as
each clip scales each channel in its own way. It holds for what GELU adds to a straight line, and the line is cheap.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_export.towers.waveform_stem import Narrowing, WaveformStem
from earmark_quantize.graph import Graph
from earmark_quantize.judge import run_all

KEPT_SHARES = (1 / 4, 3 / 8, 1 / 2)
STEPS_PER_CLIP = 600
DAMPING = 1e-4
# Against the clip's mean, the level below which a step counts for less.
QUIET = 0.02

type Doubles = NDArray[np.float64]


def narrowings(stem: WaveformStem, features: Sequence[Floats]) -> Iterator[Narrowing]:
    """The narrowest first."""
    weights = stem.convolutions[1].weight.transpose(2, 1, 0).astype(np.float64)
    width, channels, outputs = weights.shape
    matrix = weights.reshape(-1, outputs)
    scatter = _scatter_of_bends(stem, features, matrix.astype(np.float32))
    of_one_step = np.einsum("titj->ij", scatter.reshape(width, channels, width, channels))
    ranked = _most_needed_first(_damped(of_one_step), np.hstack(list(weights)))
    # What the sounds leave open stays as it was.
    scatter = _damped(scatter)
    for share in KEPT_SHARES:
        kept = ranked[: round(share * channels)]
        rows = (np.arange(width)[:, None] * channels + kept).ravel()
        yield Narrowing(kept, np.linalg.solve(scatter[np.ix_(rows, rows)], scatter[rows] @ matrix).astype(np.float32))


def _scatter_of_bends(stem: WaveformStem, features: Sequence[Floats], matrix: Floats) -> Doubles:
    """With every step at one level, as the stem ends in a LayerNorm."""
    graph = Graph()
    every_channel = np.arange(len(stem.convolutions[0].weight))
    straight, bends = stem.straight_and_bends(graph.input("features", [1, None]), every_channel)
    graph.output("straight", straight, None)
    graph.output("bends", bends, None)
    rng, scatter = np.random.default_rng(0), np.zeros((len(matrix), len(matrix)))
    for outputs in run_all(graph.model(), ({"features": each} for each in features)):
        steps = rng.permutation(len(outputs["bends"]))[:STEPS_PER_CLIP]
        rows = outputs["bends"][steps]
        levels = np.linalg.norm(outputs["straight"][steps] + rows @ matrix, axis=1, keepdims=True)
        rows /= levels + QUIET * levels.mean() + 1e-12
        scatter += rows.T @ rows
    return scatter


def _most_needed_first(scatter: Doubles, weights: Doubles) -> NDArray[np.intp]:
    """One by one, drop the channel that the others best make up for (Optimal Brain Surgeon, Hassibi and Stork)."""
    inverse, left, dropped = np.linalg.inv(scatter), np.arange(len(scatter)), []
    while len(left):
        least = int(np.argmin(np.square(weights).sum(axis=1) / np.diag(inverse)))
        others = np.arange(len(left)) != least
        shares = inverse[others, least, None] / inverse[least, least]
        weights = weights[others] - shares * weights[least]
        inverse = (inverse[others] - shares * inverse[least])[:, others]
        dropped.append(left[least])
        left = left[others]
    return np.array(dropped[::-1])


def _damped(scatter: Doubles) -> Doubles:
    damped: Doubles = scatter + (DAMPING * np.diag(scatter).mean() + 1e-30) * np.eye(len(scatter))
    return damped
