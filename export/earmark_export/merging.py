"""Run a full window on fewer tokens, by merging neighbours that are alike (after ToMe, arXiv 2210.09461).

A merged token counts twice in attention. At the end, each of its two gets what the later blocks added to it.
"""

from typing import NamedTuple

import numpy as np
import onnx

from earmark_export.towers.padded import PaddedTower
from earmark_quantize.graph import Graph, Value


class Merge(NamedTuple):
    # The share of the blocks that run on all tokens first, and the share of the pairs that are then merged.
    after: float
    share: float


def merged_graph(tower: PaddedTower, merge: Merge, as_products: bool) -> onnx.ModelProto:
    """For one window a call."""
    graph = Graph()
    features = tower.input(graph)
    first, needed = int(merge.after * len(tower.blocks)), tower.needed(features)
    tokens = tower.all_tokens(features, as_products) + tower.positions
    for block in tower.blocks[:first]:
        tokens = block(tokens)

    pairs = tower.neighbours()
    count = round(merge.share * len(pairs))
    alone = np.setdiff1d(np.arange(len(tower.positions)), pairs)
    ranked = graph.Gather(pairs, _most_alike_first(tokens, pairs))
    joined, apart = ranked.slice(0, 0, count), ranked.slice(0, count).reshape(-1)
    # Unpaired tokens, such as class tokens, stay in front.
    whole = graph.Concat(alone, apart, axis=0)
    kept = len(tower.positions) - 2 * count
    means = graph.ReduceMean(graph.Gather(tokens, joined, axis=1), [2], keepdims=0)
    start = fewer = graph.Concat(graph.Gather(tokens, whole, axis=1), means, axis=1)
    sizes = graph.constant(np.log(np.r_[np.ones(kept), np.full(count, 2.0)]))

    bias = graph.Expand(sizes, [1, 1, kept + count, kept + count])
    for block in tower.blocks[first:-1]:
        fewer = block(fewer, lambda _: bias)
    keep = needed if isinstance(needed, int) else None
    fewer = tower.blocks[-1](fewer, lambda _: bias.slice(2, 0, keep) if keep else bias, keep)
    if not isinstance(needed, int):
        rows = np.r_[np.arange(kept), kept + np.arange(count).repeat(2)]
        row_of_token = graph.ScatterElements(rows, graph.Concat(whole, joined.reshape(-1), axis=0), rows)
        fewer = tokens + graph.Gather(fewer - start, row_of_token, axis=1)
    pooled = tower.pool(fewer if needed is None else fewer.slice(1, 0, needed))
    with graph.in_float():
        tower.finish(pooled)
    return graph.model()


def _most_alike_first(tokens: Value, pairs: np.ndarray) -> Value:
    graph = tokens.graph
    left, right = (graph.Gather(tokens, side, axis=1) for side in pairs.T)
    distance = graph.ReduceSumSquare(left - right, [0, 2], keepdims=0)
    return graph.node("TopK", distance, [len(pairs)], outputs=2, largest=0)[1]
