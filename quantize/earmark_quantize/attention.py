"""Other ways to write the fused attention operator, for the devices that need them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
from numpy.typing import DTypeLike

from earmark_quantize.graph import KEEP_FLOAT, Graph, Value
from earmark_quantize.products import attributes
from earmark_quantize.rounding import LARGEST_PAIR, SMALLEST_STEP

# A third of one head's scores stays in a core's cache between the operators that pass over it.
QUERY_BLOCKS = 3


def with_integer_scores(model: onnx.ModelProto) -> onnx.ModelProto:
    """For CPUs, one window a call: queries meet keys in 8 bits. Rounding the rest too gains little there."""
    return _replace_attention(model, partial(_attend_in_integers, values_too=False), _may_be_rounded)


def with_integer_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """For WebAssembly, one window a call: both products run in 8 bits."""
    return _replace_attention(model, partial(_attend_in_integers, values_too=True), _may_be_rounded)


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


def _attend_in_integers(query: Value, key: Value, value: Value, values_too: bool) -> Value:
    """Head by head. Each key has its own step."""
    graph, head = query.graph, Graph(f"head_{query.name}_")
    scanned: list[Value] = []

    def each_head(whole: Value, *axes: int, dtype: DTypeLike = np.float32) -> Value:
        """Without the batch axis, and with `axes` in this order. The first is that of the heads."""
        scanned.append(graph.Squeeze(whole, [0]).transpose(*axes))
        return head.input(f"head_input_{len(scanned)}", [None] * (len(axes) - 1), dtype)

    keys, key_steps = _rounded(key, 3)
    own_keys = each_head(keys, 1, 2, 0, dtype=np.int8), each_head(key_steps / _score_divisor(query), 1, 0)
    blocks = head.node("Split", each_head(query, 1, 0, 2), outputs=QUERY_BLOCKS, num_outputs=QUERY_BLOCKS)
    scores = (head.DynamicQuantizeMatMul(block, *own_keys) for block in blocks)
    if values_too:
        # The weight that rounds to nothing then goes to the mean value.
        mean = graph.ReduceMean(value, [1])
        values, value_steps = _rounded(value - mean, 1)
        own_values = each_head(values, 1, 0, 2, dtype=np.int8), each_head(value_steps, 0, 1)
        own_mean = each_head(mean, 1, 0, 2)
        heard = [_weigh_in_integers(each, *own_values) + own_mean for each in scores]
    else:
        unrounded = each_head(value, 1, 0, 2)
        heard = [head.Softmax(each) @ unrounded for each in scores]
    head.output("head_output", head.Concat(*heard, axis=0), [None, None])
    return graph.Unsqueeze(graph.Scan(*scanned, body=head.proto, num_scan_inputs=len(scanned)), [0])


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


def _score_divisor(query: Value) -> Value:
    return query.graph.Sqrt(query.size(3).cast(np.float32))
