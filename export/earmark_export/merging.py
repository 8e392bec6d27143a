"""Run a long window's later blocks on fewer tokens, by merging those that are alike (after ToMe, arXiv 2210.09461).

A merged token counts in attention for all of its members. Only a model that answers through class tokens bears this.
"""

from functools import partial

import numpy as np
import onnx

from earmark_export.towers.padded import PaddedTower
from earmark_quantize.attention import key_bias
from earmark_quantize.graph import Graph, Value

# The part of the model's depth in which tokens are merged, a few before each block. Earlier blocks magnify the error,
# and later ones leave little time to save.
FIRST_DEPTH, LAST_DEPTH = 5 / 12, 9 / 12


def merged_graph(tower: PaddedTower, kept_share: float) -> onnx.ModelProto:
    """For one window a call. At least half of the tokens must be kept."""
    graph, depth, count = Graph(), len(tower.blocks), len(tower.positions)
    features = tower.input(graph)
    leading = tower.needed(features)
    assert isinstance(leading, int)
    merging = range(round(FIRST_DEPTH * depth), round(LAST_DEPTH * depth))
    fewer = int((1 - kept_share) * (count - leading) / len(merging))
    tokens, sizes = tower.all_tokens(features, False) + tower.positions, graph.constant(np.ones((count, 1)))
    by_size = None
    for index, block in enumerate(tower.blocks):
        if index in merging:
            rows = graph.Squeeze(tokens, [0])
            sources, targets = _closest_pairs(block.attention_norm(rows), sizes, leading, fewer)
            rows, sizes = _merge(rows, sizes, sources, targets)
            tokens = graph.Unsqueeze(rows, [0])
            by_size = partial(key_bias, graph.Log(sizes).reshape(-1))
        tokens = block(tokens, by_size, leading if index == depth - 1 else None)
    with graph.in_float():
        tower.finish(tower.pool(tokens))
    return graph.model()


def _closest_pairs(rows: Value, sizes: Value, leading: int, count: int) -> tuple[Value, Value]:
    """Every other token picks one of those in between. The pairs that lose the least variance are taken (Ward)."""
    graph = rows.graph
    picking, picked = (rows.slice(0, first, step=2) for first in (leading, leading + 1))
    own, other = (graph.Reciprocal(sizes).slice(0, first, step=2) for first in (leading, leading + 1))
    lengths = graph.ReduceSumSquare(picking, [1]) + graph.ReduceSumSquare(picked, [1]).transpose(1, 0)
    losses = (lengths - 2.0 * (picking @ picked.transpose(1, 0))) / (own + other.transpose(1, 0))
    least = graph.node("TopK", graph.ReduceMin(losses, [1], keepdims=0), [count], outputs=2, largest=0)[1]
    partners = graph.ArgMin(graph.Gather(losses, least), axis=1, keepdims=0)
    return least * 2 + leading, partners * 2 + (leading + 1)


def _merge(rows: Value, sizes: Value, sources: Value, targets: Value) -> tuple[Value, Value]:
    """Each target becomes the mean of itself and its sources, and the sources go. The order is kept."""
    graph = rows.graph
    # A product, as a scatter that adds may be shared among threads, which would race on a target.
    together = graph.Equal(graph.Unsqueeze(targets, [1]), targets).cast(np.float32)
    source_sizes, target_sizes = graph.Gather(sizes, sources), graph.Gather(sizes, targets)
    totals = together @ source_sizes + target_sizes
    sums = together @ (graph.Gather(rows, sources) * source_sizes) + graph.Gather(rows, targets) * target_sizes

    count = graph.Squeeze(rows.size(0))
    appended = graph.Range(count, count + graph.Squeeze(targets.size(0)), 1)
    places = graph.ScatterElements(graph.Range(0, count, 1), targets, appended, reduction="max")
    places = graph.ScatterElements(places, sources, graph.Neg(appended))
    kept = graph.Compress(places, graph.GreaterOrEqual(places, 0), axis=0)
    return (
        graph.Gather(graph.Concat(rows, sums / totals, axis=0), kept),
        graph.Gather(graph.Concat(sizes, totals, axis=0), kept),
    )
