"""Other ways to write the fused attention operator, for the devices that need them."""

from collections.abc import Callable

import numpy as np
import onnx

from earmark_quantize.graph import KEEP_FLOAT, Graph, Value
from earmark_quantize.products import attributes
from earmark_quantize.rounding import LARGEST_PAIR, SMALLEST_STEP

# A third of one head's scores stays in a core's cache between the operators that pass over it.
QUERY_BLOCKS = 3


def with_integer_scores(model: onnx.ModelProto) -> onnx.ModelProto:
    """For CPUs, one window a call: queries meet keys in 8 bits. Rounding the rest too gains little there."""
    return _replace_attention(model, _score_in_integers, _may_be_rounded)


def with_integer_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """For WebAssembly, where it gains a third of attention's time: both products run in 8 bits."""
    return _replace_attention(model, _attend_in_integers, _may_be_rounded)


def with_plain_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """For GPUs: WebGPU's fused kernel is wrong on adapters whose subgroups have fewer than 16 lanes."""
    return _replace_attention(model, _attend_plainly, lambda _: True)


def _may_be_rounded(node: onnx.NodeProto) -> bool:
    """Attention with a bias is left as it is."""
    return len(node.input) == 3 and node.doc_string != KEEP_FLOAT


def _replace_attention(
    model: onnx.ModelProto, attend: Callable[..., Value], suits: Callable[[onnx.NodeProto], bool]
) -> onnx.ModelProto:
    """`attend` takes each input as [batch, tokens, heads, width], and gives [batch, heads, tokens, width]."""
    graph = Graph("attention_")
    for node in model.graph.node:
        if node.op_type == "MultiHeadAttention" and suits(node):
            heads = attributes(node)["num_heads"]
            assert isinstance(heads, int)
            parts = [Value(graph, name).reshape(0, 0, heads, -1) for name in node.input[:3]]
            attend(*parts, *(Value(graph, name) for name in node.input[5:])).transpose(0, 2, 1, 3).reshape(0, 0, -1)
            graph.proto.node[-1].output[0] = node.output[0]
        else:
            graph.proto.node.append(node)
    return graph.in_place_of(model)


def _attend_plainly(query: Value, key: Value, value: Value, bias: Value | None = None) -> Value:
    graph = query.graph
    scores = (query / _score_divisor(query)).transpose(0, 2, 1, 3) @ key.transpose(0, 2, 3, 1)
    return graph.Softmax(scores + bias if bias else scores, axis=-1) @ value.transpose(0, 2, 1, 3)


def _score_in_integers(query: Value, key: Value, value: Value) -> Value:
    """Head by head. Each key has its own step, and is kept so small that no pair of products can saturate."""
    graph = query.graph
    peaks = graph.Max(graph.ReduceMax(graph.Abs(key), [3], keepdims=0), SMALLEST_STEP)
    keys = graph.QuantizeLinear(key * graph.Unsqueeze(graph.Reciprocal(peaks), [3]), 2 / LARGEST_PAIR, np.int8(0))
    steps = peaks * graph.Div(2 / LARGEST_PAIR, _score_divisor(query))

    head = Graph(f"head_{query.name}_")
    own_queries, own_keys = head.input("head_queries", [None, None]), head.input("head_keys", [None, None], np.int8)
    own_steps, own_values = head.input("head_steps", [None]), head.input("head_values", [None, None])
    blocks = head.node("Split", own_queries, outputs=QUERY_BLOCKS, num_outputs=QUERY_BLOCKS)
    heard = [head.Softmax(head.DynamicQuantizeMatMul(block, own_keys, own_steps)) @ own_values for block in blocks]
    head.output("head_output", head.Concat(*heard, axis=0), [None, None])

    by_head = (
        graph.Squeeze(query, [0]).transpose(1, 0, 2),
        graph.Squeeze(keys, [0]).transpose(1, 2, 0),
        graph.Squeeze(steps, [0]).transpose(1, 0),
        graph.Squeeze(value, [0]).transpose(1, 0, 2),
    )
    return graph.Unsqueeze(graph.Scan(*by_head, body=head.proto, num_scan_inputs=len(by_head)), [0])


def _attend_in_integers(query: Value, key: Value, value: Value) -> Value:
    """Both sides of each product are unsigned, so no sum saturates."""
    graph = query.graph

    def rounded(values: Value) -> list[Value]:
        return graph.node("DynamicQuantizeLinear", values, outputs=3)

    # Softmax ignores what all keys share, and they round better without it.
    key = key - graph.ReduceMean(key, [1])
    (q, q_step, q_zero), (k, k_step, k_zero) = rounded(query.transpose(0, 2, 1, 3)), rounded(key.transpose(0, 2, 3, 1))
    q_step = q_step / _score_divisor(query)
    scores = graph.MatMulIntegerToFloat(q, k, q_step, k_step, q_zero, k_zero)
    # Each row's largest weight is 255. A column of ones among the values gives the row's sum.
    weights = graph.QuantizeLinear(graph.Exp(scores - graph.ReduceMax(scores, [-1])), 1 / 255, np.uint8(0))
    v, v_step, v_zero = rounded(value.transpose(0, 2, 1, 3))
    with_ones = graph.Concat(v, graph.Expand(np.uint8(255), graph.Shape(v.slice(3, 0, 1))), axis=3)
    sums = graph.MatMulIntegerToFloat(weights, with_ones, 1.0, 1.0, np.uint8(0), np.uint8(0))
    return (sums.slice(3, 0, -1) / sums.slice(3, -1) * 255.0 - v_zero.cast(np.float32)) * v_step


def _score_divisor(query: Value) -> Value:
    return query.graph.Sqrt(query.size(3).cast(np.float32))
