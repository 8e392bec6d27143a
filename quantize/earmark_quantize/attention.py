"""Other ways to write the fused attention operator, for the devices that need them."""

from collections.abc import Callable

import numpy as np
import onnx

from earmark_quantize.graph import Graph, Value
from earmark_quantize.products import attributes


def with_integer_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """It gains nothing on a CPU, but a third of its time on WebAssembly. Attention with a bias is left as it is."""
    return _replace_attention(model, _attend_in_integers, with_bias=False)


def with_plain_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """For GPUs: WebGPU's fused kernel is wrong on adapters whose subgroups have fewer than 16 lanes."""
    return _replace_attention(model, _attend_plainly, with_bias=True)


def _replace_attention(model: onnx.ModelProto, attend: Callable[..., Value], with_bias: bool) -> onnx.ModelProto:
    graph = Graph("attention_")
    for node in model.graph.node:
        if node.op_type == "MultiHeadAttention" and (with_bias or len(node.input) == 3):
            heads = attributes(node)["num_heads"]
            assert isinstance(heads, int)
            parts = [Value(graph, name).reshape(0, 0, heads, -1) for name in node.input[:3]]
            attend(*parts, *(Value(graph, name) for name in node.input[5:])).transpose(0, 2, 1, 3).reshape(0, 0, -1)
            graph.proto.node[-1].output[0] = node.output[0]
        else:
            graph.proto.node.append(node)
    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:]
    result.graph.node.extend(graph.proto.node)
    result.graph.initializer.extend(graph.proto.initializer)
    return result


def _attend_plainly(query: Value, key: Value, value: Value, bias: Value | None = None) -> Value:
    graph = query.graph
    scaled = query / graph.Sqrt(query.size(3).cast(np.float32))
    scores = scaled.transpose(0, 2, 1, 3) @ key.transpose(0, 2, 3, 1)
    return graph.Softmax(scores + bias if bias else scores, axis=-1) @ value.transpose(0, 2, 1, 3)


def _attend_in_integers(query: Value, key: Value, value: Value) -> Value:
    """Each is [batch, tokens, heads, width]. Both sides of each product are unsigned, so no sum saturates."""
    graph = query.graph

    def rounded(values: Value) -> list[Value]:
        return graph.node("DynamicQuantizeLinear", values, outputs=3)

    # Softmax ignores what all keys share, and they round better without it.
    key = key - graph.ReduceMean(key, [1])
    (q, q_step, q_zero), (k, k_step, k_zero) = rounded(query.transpose(0, 2, 1, 3)), rounded(key.transpose(0, 2, 3, 1))
    q_step = q_step / graph.Sqrt(query.size(3).cast(np.float32))
    scores = graph.MatMulIntegerToFloat(q, k, q_step, k_step, q_zero, k_zero)
    # Each row's largest weight is 255. A column of ones among the values gives the row's sum.
    weights = graph.QuantizeLinear(graph.Exp(scores - graph.ReduceMax(scores, [-1])), 1 / 255, np.uint8(0))
    v, v_step, v_zero = rounded(value.transpose(0, 2, 1, 3))
    with_ones = graph.Concat(v, graph.Expand(np.uint8(255), graph.Shape(v.slice(3, 0, 1))), axis=3)
    sums = graph.MatMulIntegerToFloat(weights, with_ones, 1.0, 1.0, np.uint8(0), np.uint8(0))
    return (sums.slice(3, 0, -1) / sums.slice(3, -1) * 255.0 - v_zero.cast(np.float32)) * v_step
