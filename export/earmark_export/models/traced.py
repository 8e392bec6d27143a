"""Graphs that are traced from PyTorch, for what the builder cannot match."""

import io
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import onnx.compose
import torch

from earmark.devices import first_line
from earmark.features import SAMPLE_RATE, LogMel, Waveform
from earmark_export.blueprint import Blueprint
from earmark_export.errors import ExportError
from earmark_export.heads import heads_graph
from earmark_export.job import Job
from earmark_export.models import encoders
from earmark_export.towers.waveform_stem import standardise_samples
from earmark_export.transformer import repeat_last_frame
from earmark_quantize.graph import OPSET, Graph, Value
from earmark_quantize.judge import Graphs

# Stems that are not known here may need more than one frame.
FEWEST_SAMPLES = 1600


class _Traceable(torch.nn.Module):
    def __init__(self, owner: torch.nn.Module, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, mel: torch.Tensor) -> torch.Tensor:
        return self.function(mel)


def trace_mel_encoder(
    owner: torch.nn.Module, embed: Callable[[torch.Tensor], torch.Tensor], front_end: LogMel
) -> onnx.ModelProto:
    """`embed` takes a whole padded window, [1, bands, frames], and uses `owner`'s weights."""
    assert front_end.full_frames
    file, example = io.BytesIO(), torch.zeros(1, front_end.bands, front_end.full_frames)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(_Traceable(owner, embed).eval(), (example,), file, opset_version=OPSET, dynamo=False)  # type: ignore[arg-type]
    except Exception as error:  # The model's own code runs here.
        raise ExportError(f"{type(owner).__name__} cannot be traced: {first_line(error)}") from error
    graph = Graph("outer_")
    features = repeat_last_frame(graph.input("features", [1, "frames", front_end.bands]), front_end.full_frames)
    return _around(onnx.load_from_string(file.getvalue()), features.transpose(0, 2, 1))


def optimum_blueprint(job: Job, model: Any, extractor: Any, head: str) -> Blueprint:
    """Its embedding is its logits, as nothing is known of its insides."""
    from earmark_export.optimum_onnx import onnx_export_from_model

    if not isinstance(getattr(extractor, "do_normalize", None), bool) or extractor.feature_size != 1:
        raise ExportError(f"{job.name}'s {type(extractor).__name__} makes features that earmark cannot")
    if extractor.sampling_rate != SAMPLE_RATE:
        raise ExportError(f"{job.name} hears {extractor.sampling_rate} Hz; only {SAMPLE_RATE} Hz models export")
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            onnx_export_from_model(model, folder, opset=OPSET, task="audio-classification", do_validation=False)
            traced = onnx.load(Path(folder, "model.onnx"))
    except Exception as error:  # optimum raises ValueError, KeyError and whatever tracing does.
        raise ExportError(f"optimum cannot export {job.name}: {first_line(error)}") from error
    graph = Graph("outer_")
    samples = graph.input("features", ["batch", "samples"])
    encoder = _around(traced, standardise_samples(samples) if extractor.do_normalize else samples)
    manifest = encoders.bare_manifest(job, Waveform(), replace(encoders.WAVEFORM_WINDOW, minimum=FEWEST_SAMPLES))
    return Blueprint(Graphs(manifest, encoder, heads_graph(model.config.num_labels, {head: lambda logits: logits})))


def _around(traced: onnx.ModelProto, given: Value) -> onnx.ModelProto:
    """Feed `given` to a traced graph, in the graph that `given` is in, and call its output the embedding."""
    graph, inner = given.graph, onnx.compose.add_prefix_graph(traced.graph, "traced_", inplace=True)
    first, *masks = inner.input
    feeds = [given, *(graph.Expand(1, graph.Shape(given)) for _ in masks)]
    for put, value in zip([first, *masks], feeds, strict=True):
        graph.proto.node.append(onnx.helper.make_node("Identity", [value.name], [put.name]))
    # Tracing stores equal weights once, and reaches the others through Identity nodes.
    stored = {tensor.name: tensor for tensor in inner.initializer}
    graph.proto.initializer.extend(inner.initializer)
    for node in inner.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            graph.proto.initializer.append(stored[node.input[0]])
            graph.proto.initializer[-1].name = node.output[0]
        else:
            graph.proto.node.append(node)
    graph.output("embedding", Value(graph, inner.output[0].name), ["batch", None])
    return graph.model()
