import numpy as np
import pytest

from earmark_quantize.attention import key_bias, with_integer_attention
from earmark_quantize.graph import Graph
from earmark_quantize.pooling import POOLS, choose_pooling, pooling_errors, share_of_keys
from tests.quantize.errors import relative_error

HEADS, WIDTH = 4, 32
CHANNELS = HEADS * WIDTH


def attention(asking=None, projected=False, bias=None):
    """The features are the queries, keys and values side by side. Gives the graph, and the attention's name."""
    graph = Graph()
    features = graph.input("features", [1, None, 3 * CHANNELS])
    query, key, value = graph.node("Split", features, outputs=3, axis=-1, num_outputs=3)
    query = query.slice(1, 0, asking) if asking else query
    biased = (None, None, bias(query)) if bias else ()
    heard = graph.MultiHeadAttention(query, key, value, *biased, num_heads=HEADS)
    graph.output("embedding", value + heard @ np.eye(CHANNELS) if projected else heard, None)
    return graph.model(), heard.name


def features_of(query, key, value):
    return np.hstack([part.reshape(-1, CHANNELS) for part in (query, key, value)]).astype(np.float32)


def smooth_in_some_heads(rng, runs, tokens=96):
    """Each head's keys and values stay the same for its run of tokens."""
    query, key, value = rng.normal(size=(3, tokens, HEADS, WIDTH))
    held = np.arange(tokens)[:, None] // runs * runs, np.arange(HEADS)
    return features_of(query, key[held], value[held])


@pytest.mark.parametrize("values_too", [False, True])
@pytest.mark.parametrize(("tokens", "asking"), [(48, None), (49, None), (53, 7), (2, 1)])
def test_integer_attention_is_near_float_attention(values_too, tokens, asking):
    model, _ = attention(asking)
    rewritten = with_integer_attention(model, values_too)
    assert not {"MultiHeadAttention"} & {node.op_type for node in rewritten.graph.node}
    inputs = [{"features": features_of(*np.random.default_rng(0).normal(size=(3, tokens, CHANNELS)) * 0.8 + 0.2)}]
    assert 0 < relative_error(rewritten, model, inputs) < 0.02


@pytest.mark.parametrize("values_too", [False, True])
def test_a_bias_is_rounded_along_only_if_it_is_the_same_for_each_query(values_too):
    rng = np.random.default_rng(0)
    biases, inputs = rng.normal(size=(49, 49)), [{"features": features_of(*rng.normal(size=(3, 49, CHANNELS)))}]
    by_key, _ = attention(bias=lambda query: key_bias(query.graph.constant(biases[0]), query))
    by_pair, _ = attention(bias=lambda query: query.graph.constant(biases[None, None]))
    assert 0 < relative_error(with_integer_attention(by_key, values_too), by_key, inputs) < 0.02
    assert relative_error(with_integer_attention(by_pair, values_too), by_pair, inputs) == 0


@pytest.mark.parametrize("values_too", [False, True])
def test_each_head_gets_its_own_pool(values_too):
    (model, name), runs = attention(), [4, 1, 2, 1]
    inputs = [{"features": smooth_in_some_heads(np.random.default_rng(0), runs)}]
    assert relative_error(with_integer_attention(model, values_too, {name: runs}), model, inputs) < 0.02
    assert relative_error(with_integer_attention(model, values_too, {name: runs[::-1]}), model, inputs) > 0.2


@pytest.mark.parametrize("pool", POOLS[1:])
@pytest.mark.parametrize(("tokens", "asking"), [(480, None), (607, None), (480, 90)])
def test_a_head_that_hears_only_nearby_loses_nothing_to_pools(pool, tokens, asking):
    model, name = attention(asking)
    rng = np.random.default_rng(0)
    own = rng.choice([-2.0, 2.0], (tokens, CHANNELS))
    inputs = [{"features": features_of(np.roll(own, 1, axis=0), own, rng.normal(size=own.shape))}]
    inputs[0]["features"][0, :CHANNELS] = own[0]
    assert relative_error(with_integer_attention(model, False, {name: [pool] * HEADS}), model, inputs) < 0.03


def test_pools_are_exact_for_the_mean_query():
    model, name = attention()
    query, key, value = np.random.default_rng(0).normal(size=(3, 96, CHANNELS))
    inputs = [{"features": features_of(np.tile(2 * query[0], (96, 1)), key, value)}]
    assert relative_error(with_integer_attention(model, False, {name: [4] * HEADS}), model, inputs) < 0.03


@pytest.mark.parametrize("pool", POOLS[1:])
def test_the_errors_that_choose_pools_are_those_of_the_graph(pool):
    model, name = attention(projected=True)
    features = features_of(*np.random.default_rng(0).normal(size=(3, 400, CHANNELS)) + np.c_[[1, 0, 0]][..., None])
    foreseen = pooling_errors(model, [features])[name][:, POOLS.index(pool)].sum() ** 0.5
    found = relative_error(
        with_integer_attention(model, False, {name: [pool] * HEADS}), model, [{"features": features}]
    )
    assert foreseen == pytest.approx(found, rel=0.1)


def test_the_heads_that_lose_least_are_pooled_first():
    (model, name), runs = attention(projected=True), [1, 4, 1, 2]
    errors = pooling_errors(model, [smooth_in_some_heads(np.random.default_rng(seed), runs) for seed in range(2)])
    assert choose_pooling(errors, np.mean([*map(share_of_keys, runs)]) + 1e-9) == {name: runs}
    assert choose_pooling(errors, 1) == {name: [1] * HEADS}
    assert choose_pooling(errors, 0) == {name: [POOLS[-1]] * HEADS}
