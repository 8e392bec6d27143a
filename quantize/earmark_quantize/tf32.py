"""What a graph gives on NVIDIA's cards, whose products keep 11 significant bits of each float (TF32)."""

import onnx

from earmark_quantize.graph import Graph, Value

PRODUCTS = ("Conv", "Gemm", "MatMul")
# Veltkamp's split of float32's 24 bits.
SPLITTER = 2.0 ** (24 - 11) + 1


def with_tf32_products(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = Graph("tf32_")
    for node in model.graph.node:
        factors = [Value(graph, name) for name in node.input[:2] if node.op_type in PRODUCTS]
        shortened = [(scaled := each * SPLITTER) - (scaled - each) for each in factors]
        graph.proto.node.append(node)
        for index, factor in enumerate(shortened):
            graph.proto.node[-1].input[index] = factor.name
    return graph.in_place_of(model)
