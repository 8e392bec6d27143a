"""Other ways to write the fused attention operator, for the devices that need them."""

from collections.abc import Callable, Container, Mapping, Sequence

import numpy as np
import onnx

from earmark_quantize.graph import KEEP_FLOAT, Graph, Value, drop_unused_nodes
from earmark_quantize.integer_attention import Heads, attend_in_integers, score_divisor
from earmark_quantize.products import attributes

# By the name of an attention's output: for each head, how many neighbouring keys it takes as one.
Pooling = Mapping[str, Sequence[int]]
KEY_BIAS = "one for each key"


def key_bias(by_key: Value, asking: Value) -> Value:
    """A bias of attention's scores that is the same for each of the `asking` tokens."""
    graph = by_key.graph
    bias = graph.Expand(by_key, graph.Concat([1, 1], asking.size(1), by_key.size(0), axis=0))
    graph.proto.node[-1].doc_string = KEY_BIAS
    return bias


def with_integer_attention(model: onnx.ModelProto, values_too: bool, pooling: Pooling | None = None) -> onnx.ModelProto:
    """For one window a call. Queries meet keys in 8 bits; rounding the values too pays only on WebAssembly."""
    splits = {name: node for node in model.graph.node if _splits_channels(node) for name in node.output}
    by_key = {node.output[0]: node.input[0] for node in model.graph.node if node.doc_string == KEY_BIAS}

    def suits(node: onnx.NodeProto) -> bool:
        return may_be_rounded(node, by_key)

    def attend(graph: Graph, node: onnx.NodeProto) -> Value:
        heads = head_count(node)

        def read(name: str) -> Heads:
            whole, parts = (splits[name].input[0], list(splits[name].output)) if name in splits else (name, [name])
            return Heads(Value(graph, whole), len(parts) * heads, parts.index(name) * heads)

        query, key, value = map(read, node.input[:3])
        bias = Value(graph, by_key[node.input[5]]) if node.input[5:] else None
        pools = np.array((pooling or {}).get(node.output[0], [1] * heads))
        return attend_in_integers(query, key, value, bias, pools, values_too)

    return _replace_attention(model, attend, suits)


def with_plain_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """For GPUs: WebGPU's fused kernel is wrong on adapters whose subgroups have fewer than 16 lanes."""
    return _replace_attention(model, _attend_plainly, lambda node: node.op_type == "MultiHeadAttention")


def may_be_rounded(node: onnx.NodeProto, key_biases: Container[str] = ()) -> bool:
    """Attention with any other bias is left as it is."""
    fused = node.op_type == "MultiHeadAttention" and node.doc_string != KEEP_FLOAT
    return fused and all(bias in key_biases for bias in node.input[5:])


def head_count(attention: onnx.NodeProto) -> int:
    heads = attributes(attention)["num_heads"]
    assert isinstance(heads, int)
    return heads


def _splits_channels(node: onnx.NodeProto) -> bool:
    return node.op_type == "Split" and attributes(node) == {"axis": -1, "num_outputs": len(node.output)}


def _replace_attention(
    model: onnx.ModelProto,
    attend: Callable[[Graph, onnx.NodeProto], Value],
    suits: Callable[[onnx.NodeProto], bool],
) -> onnx.ModelProto:
    graph = Graph("attention_")
    for node in model.graph.node:
        if suits(node):
            attend(graph, node)
            graph.proto.node[-1].output[0] = node.output[0]
        else:
            graph.proto.node.append(node)
    result = graph.in_place_of(model)
    drop_unused_nodes(result.graph)
    return result


def _attend_plainly(graph: Graph, node: onnx.NodeProto) -> Value:
    query, key, value = (Value(graph, name).reshape(0, 0, head_count(node), -1) for name in node.input[:3])
    scores = (query / score_divisor(query)).transpose(0, 2, 1, 3) @ key.transpose(0, 2, 3, 1)
    biased = sum((Value(graph, name) for name in node.input[5:]), scores)
    return (graph.Softmax(biased, axis=-1) @ value.transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3).reshape(0, 0, -1)
