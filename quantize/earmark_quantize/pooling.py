"""Find the attention heads that lose little when distant keys are taken several as one.

Many heads hear detail only nearby. A head's time is in proportion to its keys.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import onnx
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_quantize.attention import Pooling, head_count, may_be_rounded
from earmark_quantize.calibration import watch
from earmark_quantize.integer_attention import LANES, NEAR_PERCENT, STRETCHES
from earmark_quantize.products import Weights, find_products

POOLS = (1, 2, 4, 12)
QUERIES_PER_CLIP = 96

# By the name of an attention's output, [heads, POOLS]: the squared error that each pool adds to a token, over its own.
PoolingErrors = dict[str, Floats]


def pooling_errors(model: onnx.ModelProto, features: Iterable[Floats]) -> PoolingErrors:
    """The mean over the clips, for a float graph whose attention is projected and added to the tokens."""
    weights, reader = Weights(model), {product.input: product for product in find_products(model)}
    user = {name: node for node in model.graph.node for name in node.input}
    layers = [node for node in model.graph.node if may_be_rounded(node) and node.output[0] in reader]
    tokens = {node.output[0]: user[reader[node.output[0]].output].output[0] for node in layers}
    watched = [*tokens.values(), *(name for node in layers for name in node.input)]
    rng, errors = np.random.default_rng(0), {name: list[Floats]() for name in tokens}
    for seen in watch(model, watched, features):
        for node in layers:
            name, heads = node.output[0], head_count(node)
            query, key, value = (np.stack(np.split(seen[part][0], heads, axis=1)) for part in node.input)
            drawn = rng.integers(query.shape[1], size=QUERIES_PER_CLIP)
            attended = np.stack([_attend_in_pools(query, drawn, key, value, pool) for pool in POOLS])
            added = (attended - attended[0]) @ np.stack(np.split(weights[reader[name].weight], heads))
            own = seen[tokens[name]][0, drawn]
            spread = np.median(np.square(own - np.median(own, axis=0)).sum(axis=1))
            errors[name].append(np.square(added).sum(axis=3).mean(axis=2).T / (spread + 1e-12))
    return {name: np.mean(each, axis=0) for name, each in errors.items()}


def choose_pooling(errors: PoolingErrors, kept_share: float) -> Pooling:
    """Pool where an error saves the most keys, until only `kept_share` of them are left."""
    pools = {name: [1] * len(layer) for name, layer in errors.items()}
    spare = (1 - kept_share) * sum(map(len, pools.values()))
    for _, pool, name, head in sorted(_steps(errors)):
        if spare > 0:
            spare -= share_of_keys(pools[name][head]) - share_of_keys(pool)
            pools[name][head] = pool
    return pools


def share_of_keys(pool: int) -> float:
    return NEAR_PERCENT / 100 + (1 - NEAR_PERCENT / 100) / pool


def _steps(errors: PoolingErrors) -> Iterator[tuple[float, int, str, int]]:
    """Each step to a head's next pool, with its price. No step is cheaper than the one before it."""
    for name, layer in errors.items():
        prices = np.maximum.accumulate(np.diff(layer) / -np.diff([*map(share_of_keys, POOLS)]), axis=1)
        yield from ((price, POOLS[step + 1], name, head) for (head, step), price in np.ndenumerate(prices))


def _attend_in_pools(query: Floats, drawn: NDArray[np.intp], key: Floats, value: Floats, pool: int) -> Floats:
    """What `with_integer_attention` gives the drawn queries, but for rounding."""
    query, tokens = query * query.shape[2] ** -0.5, key.shape[1]
    members = np.minimum(np.arange(0, tokens, pool) + np.arange(pool)[:, None], tokens - 1)
    log_shares = _log_softmax((key @ query.mean(axis=1)[..., None])[:, members], axis=1)
    far_keys, far_values, bias = (
        (each * np.exp(log_shares)).sum(1) for each in (key[:, members], value[:, members], -log_shares)
    )
    stretch, count = -(-query.shape[1] // (STRETCHES * LANES)) * LANES, members.shape[1]
    nearby = count * NEAR_PERCENT // 100 + 1
    starts = np.clip((drawn // stretch * 2 + 1) * stretch // (2 * pool) - nearby // 2, 0, count - nearby)[:, None]
    is_near = (starts <= np.arange(count)) & (np.arange(count) < starts + nearby)
    singles = members.T.ravel()
    scores = query[:, drawn] @ np.hstack([key[:, singles], far_keys]).swapaxes(1, 2)
    scores[..., -count:] += bias.swapaxes(1, 2)
    scores[:, np.hstack([~is_near.repeat(pool, axis=1), is_near])] = -np.inf
    attended: Floats = np.exp(_log_softmax(scores, axis=2)) @ np.hstack([value[:, singles], far_values])
    return attended


def _log_softmax(scores: Floats, axis: int) -> Floats:
    below = scores - scores.max(axis=axis, keepdims=True)
    logarithms: Floats = below - np.log(np.exp(below).sum(axis=axis, keepdims=True))
    return logarithms
