"""The second stage of pYIN: the likeliest path through a voiced and an unvoiced state for each pitch bin.

Scores are logarithms, relative to staying unvoiced. A state's score includes the normaliser of the steps out of it.
"""

import numpy as np
from numpy.typing import NDArray

from earmark_export.prosody.variants import HOP, LOWEST_PITCH, TINY
from earmark_export.prosody.yin import BINS, BINS_PER_OCTAVE
from earmark_quantize.graph import Graph, Value

FASTEST_GLIDE = 35.92  # octaves a second
SWITCH = np.log(0.01 / 0.99)  # changing voicing, against keeping it
IMPOSSIBLE = -1e30
BLOCK = 19  # bins; divides BINS


def track_pitch(odds: Value, rate: int) -> Value:
    """[frames, BINS] of voiced odds to [frames] in Hz, which is zero where unvoiced."""
    graph = odds.graph
    reach = round(FASTEST_GLIDE * 12 * HOP / rate) * (BINS_PER_OCTAVE // 12) // 2
    triangle = 1 - np.abs(np.arange(-reach, reach + 1)) / (reach + 1)
    normaliser = np.log(triangle.sum() / np.convolve(np.ones(BINS), triangle, "same"))
    places = np.arange(BINS)
    distances = graph.Min(graph.Abs(graph.Sub(places[:, None], places)), reach + 1)
    steps = graph.Gather(np.r_[np.log(triangle[reach:]), IMPOSSIBLE], distances)

    best_odds, bins = _contenders(odds)
    gains = graph.Log(graph.Max(best_odds, TINY)) + graph.Gather(normaliser, bins)
    path = _backward(_forward(gains, bins, steps, np.log(triangle), normaliser), steps, normaliser)
    return graph.Gather(np.r_[LOWEST_PITCH * 2 ** (places / BINS_PER_OCTAVE), np.zeros(BINS)], path)


def _contenders(odds: Value) -> list[Value]:
    """Each frame's best odds and their bins. A bin that loses to two switches of voicing is on no best path."""
    graph = odds.graph
    counts = graph.ReduceSum(graph.Greater(odds, np.exp(2 * SWITCH)).cast(np.float32), [1], keepdims=0)
    return graph.node("TopK", odds, graph.Max(graph.ReduceMax(counts), 1.0).cast(np.int64), outputs=2, sorted=0)


def _forward(
    gains: Value, bins: Value, steps: Value, band: NDArray[np.float64], normaliser: NDArray[np.float64]
) -> Value:
    """The score of the best path to each state, voiced ones first: [frames, 2 * BINS].

    Only a frame's contending `bins` can be voiced, so only the unvoiced states need the whole band.
    """
    graph = gains.graph
    body = Graph("viterbi_forward_")
    arrivals, unvoiced = body.input("arrivals", [None]), body.input("unvoiced", [BINS])
    gain = body.input("gain", [None])
    here, ahead = (body.input(name, [None], np.int64) for name in ("here", "ahead"))
    voiced = body.ScatterElements(np.full(BINS, IMPOSSIBLE), here, arrivals + gain)
    to_voiced, to_unvoiced = body.Max(voiced, unvoiced + SWITCH), body.Max(unvoiced, voiced + SWITCH)
    body.output("next_arrivals", body.ReduceMax(body.Gather(steps, ahead) + to_voiced, [1], keepdims=0), [None])
    body.output("next_unvoiced", _best_in_band(to_unvoiced, band) + normaliser, [BINS])
    body.output("frame_scores", body.Concat(voiced, unvoiced, axis=0), [2 * BINS])

    start = graph.ConstantOfShape(gains.size(1)), normaliser
    following = graph.Pad(bins, [0, 0, 1, 0]).slice(0, 1)
    return graph.node("Scan", *start, gains, bins, following, outputs=3, body=body.proto, num_scan_inputs=3)[-1]


def _best_in_band(scores: Value, band: NDArray[np.float64]) -> Value:
    """For each bin, the maximum over steps of `scores[bin + step] + band[step]`.

    The bins of a block share one span of scores. This keeps the lookup small, the sum one long row, and the maximum
    on the last axis, where onnxruntime is three times as fast.
    """
    graph, blocks = scores.graph, BINS // BLOCK
    span = np.arange(BLOCK + len(band) - 1) - len(band) // 2
    sources = np.arange(0, BINS, BLOCK)[:, None] + span
    # A source beyond the ends repeats the end bin, by a longer and so less likely step than the real one.
    spans = graph.GatherElements(scores, np.clip(sources, 0, BINS - 1).ravel())
    weights = [np.pad(band, (place, BLOCK - 1 - place), constant_values=IMPOSSIBLE) for place in range(BLOCK)]
    sums = spans + graph.Tile(np.array(weights), [1, blocks])
    best = graph.ReduceMax(sums.reshape(BINS, -1), [1], keepdims=0)
    return graph.GatherElements(best, np.arange(BINS).reshape(BLOCK, blocks).T.ravel())


def _backward(scores: Value, steps: Value, normaliser: NDArray[np.float64]) -> Value:
    """The states of the best path. Finding each again from the scores is cheaper than keeping every pointer."""
    graph, end = scores.graph, 2 * BINS
    switched = steps + SWITCH
    # No step follows the last frame, so the row of the end state takes the normaliser back.
    to_end = np.tile(-normaliser, (1, 2))
    into = graph.Concat(graph.Concat(steps, switched, axis=1), graph.Concat(switched, steps, axis=1), to_end, axis=0)

    body = Graph("viterbi_backward_")
    later = body.input("later", [], np.int64)
    state = body.ArgMax(body.input("scores", [end]) + body.Gather(into, later), keepdims=0)
    body.output("state", state, [], np.int64)
    body.output("path", state, [], np.int64)
    backwards = {"scan_input_directions": [1], "scan_output_directions": [1]}
    return graph.node("Scan", end, scores, outputs=2, body=body.proto, num_scan_inputs=1, **backwards)[-1]
