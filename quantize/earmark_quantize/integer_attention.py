"""One window's attention with 8-bit scores, in pieces that stay near the core that works on them."""

import numpy as np
from numpy.typing import NDArray

from earmark_quantize.graph import Scan, Value
from earmark_quantize.rounding import LARGEST_PAIR, SMALLEST_STEP

# A block of one head's scores stays in the cache between the operators that pass over it.
QUERY_BLOCKS = 2
# Threads would share one integer product by columns, and the softmax after it by rows. A batch is shared alike.
LANES = 2
# Where keys are pooled, each of these stretches of the queries still hears the keys around it one by one.
STRETCHES = 4
NEAR_PERCENT = 30


class Heads:
    """Queries, keys or values where their product left them, so that one copy splits, picks and transposes them."""

    def __init__(self, whole: Value, heads_in_whole: int, first: int) -> None:
        """`whole` is [1, tokens, channels]."""
        by_token = whole.graph.Squeeze(whole, [0])
        self.rows = whole.graph.Flatten(by_token.reshape(0, heads_in_whole, -1), axis=2)
        self.tokens = whole.graph.Squeeze(by_token.size(0))
        self.heads_in_whole, self.first = heads_in_whole, first

    def take(self, heads: NDArray[np.intp], tokens: Value) -> Value:
        """The two broadcast against each other. Past the end, the last token is repeated."""
        graph = self.rows.graph
        return graph.Gather(self.rows, graph.Min(tokens, self.tokens - 1) * self.heads_in_whole + (heads + self.first))


def attend_in_integers(
    query: Heads, key: Heads, value: Heads, key_bias: Value | None, pools: NDArray[np.intp], values_too: bool
) -> Value:
    """[1, tokens, channels]. `pools` has, for each head, how many neighbouring keys it takes as one from afar."""
    assert key_bias is None or pools.max() == 1
    graph, pieces = query.rows.graph, STRETCHES * LANES
    filled = (query.tokens + (pieces - 1)) / pieces * pieces
    queries, heard = graph.Range(0, filled, 1), []
    for pool in np.unique(pools).tolist():
        heads = np.flatnonzero(pools == pool)[:, None]
        if pool == 1:
            asked = query.take(heads[..., None, None], queries.reshape(QUERY_BLOCKS, LANES, -1))
            keys, values = (each.take(heads, graph.Range(0, key.tokens, 1)) for each in (key, value))
            bias = key_bias and graph.Expand(key_bias, [len(heads), 1])
        else:
            asked = query.take(heads[..., None, None], queries.reshape(STRETCHES, LANES, -1))
            near_and_far = _near_and_far(asked, key, value, heads, pool, filled / STRETCHES)
            # Each stretch has its own keys, and so runs as a head of its own.
            asked, keys, values, bias = map(_merge_first_axes, (graph.Unsqueeze(asked, [2]), *near_and_far))
        heard.append(graph.Flatten(_attend_by_blocks(asked, keys, values, bias, values_too), axis=-1))
    rows = graph.Concat(*heard, axis=0) if len(heard) > 1 else heard[0]
    places = np.argsort(np.argsort(pools, kind="stable"))
    by_token = graph.Gather(rows, graph.Unsqueeze(graph.Range(0, query.tokens, 1), [1]) + filled * places)
    return graph.Unsqueeze(graph.Flatten(by_token), [0])


def score_divisor(query: Value) -> Value:
    return query.graph.Sqrt(query.graph.Shape(query, start=-1).cast(np.float32))


def _near_and_far(
    query: Value, key: Heads, value: Heads, heads: NDArray[np.intp], pool: int, stretch: Value
) -> tuple[Value, Value, Value]:
    """Keys, values and score biases, each [heads, stretches, keys, ...]: those nearby, then the other pools."""
    graph, firsts = query.graph, query.graph.Range(0, key.tokens, pool)
    members = firsts + np.arange(pool)[:, None, None]
    pooled = _pooled(query, key.take(heads, members), value.take(heads, members))
    count = graph.Squeeze(firsts.size(0))
    nearby = count * NEAR_PERCENT / 100 + 1
    middles = stretch * (2 * np.arange(STRETCHES)[:, None] + 1) / (2 * pool)
    starts = graph.Clip(middles - nearby / 2, 0, count - nearby)
    near, others = starts * pool + graph.Range(0, nearby * pool, 1), graph.Range(0, count - nearby, 1)
    far = others + graph.GreaterOrEqual(others, starts).cast(np.int64) * nearby
    far_keys, far_values, far_bias = (graph.Gather(each, far, axis=1) for each in pooled)
    return (
        graph.Concat(key.take(heads[..., None], near), far_keys, axis=2),
        graph.Concat(value.take(heads[..., None], near), far_values, axis=2),
        graph.Pad(far_bias, graph.Concat([0, 0], near.size(1), [0, 0, 0], axis=0)),
    )


def _merge_first_axes(values: Value) -> Value:
    graph = values.graph
    return graph.Reshape(values, graph.Concat([-1], graph.Shape(values, start=2), axis=0))


def _pooled(query: Value, keys: Value, values: Value) -> tuple[Value, Value, Value]:
    """One key, value and score bias for each pool, such that the head's mean query gets exactly what it did.

    `keys` and `values` are [members, heads, pools, width].
    """
    graph = query.graph
    mean_query = graph.Unsqueeze(graph.ReduceMean(query, [1, 2, 3], keepdims=0), [2]) / score_divisor(query)
    log_shares = graph.LogSoftmax(keys @ mean_query, axis=0)
    shares = graph.Exp(log_shares)
    key, value, bias = (graph.ReduceSum(each * shares, [0], keepdims=0) for each in (keys, values, -1.0 * log_shares))
    return key, value, graph.Squeeze(bias, [2])


def _attend_by_blocks(query: Value, key: Value, value: Value, bias: Value | None, values_too: bool) -> Value:
    """`query` is [heads, blocks, lanes, queries, width], as the result is. Each key has its own step."""
    graph = query.graph
    heads = Scan(graph, f"head_{query.name}_")
    blocks = Scan(heads.body, f"block_{query.name}_")

    def in_lanes(rows: Value) -> Value:
        return graph.Tile(graph.Unsqueeze(rows, [1]), [1, LANES, 1, 1])

    keys, key_steps = _rounded(key, 2)
    scores = blocks.body.DynamicQuantizeMatMul(
        blocks.each(heads.each(query, 4), 3),
        heads.each(in_lanes(keys.transpose(0, 2, 1)), 3, np.int8),
        heads.each(in_lanes(graph.Unsqueeze(key_steps / score_divisor(query), [1])), 3),
        *((None, heads.each(bias, 1)) if bias else ()),
    )
    if values_too:
        # The weight that rounds to nothing then goes to the mean value.
        mean = graph.ReduceMean(value, [1])
        values, value_steps = _rounded(value - mean, 1)
        heard = _weigh_in_integers(scores, heads.each(values, 2, np.int8), heads.each(value_steps, 1))
        heard += heads.each(mean, 2)
    else:
        heard = blocks.body.Softmax(scores) @ heads.each(value, 2)
    return heads.stacked(blocks.stacked(heard, 3), 4)


def _rounded(values: Value, axis: int) -> tuple[Value, Value]:
    """Integers so small that no pair of products can saturate, and their steps, which lack `axis`."""
    graph, step = values.graph, 2 / LARGEST_PAIR
    peaks = graph.Max(graph.ReduceMax(graph.Abs(values), [axis], keepdims=0), SMALLEST_STEP)
    integers = graph.QuantizeLinear(values * graph.Unsqueeze(graph.Reciprocal(peaks), [axis]), step, np.int8(0))
    return integers, peaks * step


def _weigh_in_integers(scores: Value, values: Value, steps: Value) -> Value:
    """Each row's largest weight is 255."""
    graph = scores.graph
    weights = graph.Exp(scores - graph.ReduceMax(scores, [-1]))
    sums = graph.MatMulIntegerToFloat(graph.QuantizeLinear(weights, 1 / 255, np.uint8(0)), values, 1 / 255, steps)
    return sums / graph.ReduceSum(weights, [-1])
