"""A trained checkpoint as float graphs."""

from dataclasses import replace
from functools import partial

import onnx

from earmark.manifest import EventRule, Head, Manifest, Source, Windowing
from earmark_export.blueprint import Blueprint
from earmark_export.layers import Tensors
from earmark_export.towers.whisper import Whisper
from earmark_export.transformer import mean_token, pool_pairs
from earmark_quantize.graph import Graph
from earmark_quantize.judge import Graphs
from earmark_train.voice import spec

MERGE_GAP_FRAMES = 5
MIN_LENGTH_FRAMES = 5
OFF_RATIO = 0.5

HEAD = Head("voice", tuple(spec.LABELS), tuple(spec.FAMILIES.values()), "sigmoid")


def head_with(thresholds: list[float]) -> Head:
    off = tuple(round(on * OFF_RATIO, 3) for on in thresholds)
    rule = EventRule(
        tuple(thresholds), off, MERGE_GAP_FRAMES, MIN_LENGTH_FRAMES, tuple(map(spec.LABELS.index, spec.BURSTS))
    )
    return replace(HEAD, frame=spec.FRAME_SAMPLES, events=rule)


def voice_blueprint(tensors: Tensors, thresholds: list[float] | None = None) -> Blueprint:
    frame = spec.FRAME_SAMPLES
    manifest = Manifest(
        name="voice",
        sources=(Source(spec.BASE_MODEL, spec.BASE_REVISION, "Apache-2.0"),),
        front_end=spec.FRONT_END,
        windowing=Windowing(
            spec.RUNNING_WINDOW_FRAMES * frame, spec.HOP_FRAMES * frame, minimum=10 * frame, multiple=frame
        ),
        heads=(head_with(thresholds or [0.5] * len(spec.LABELS)),),
        verification="trained by earmark_train.voice; the float graph matches the PyTorch network",
    )
    return Blueprint(Graphs(manifest, _encoder(tensors, False)), partial(_encoder, tensors, True))


def _encoder(tensors: Tensors, stem_as_products: bool) -> onnx.ModelProto:
    whisper = Whisper.read(tensors.under("encoder"))
    whisper = replace(whisper, positions=whisper.positions[: 2 * spec.RUNNING_WINDOW_FRAMES])
    graph = Graph()
    features = graph.input("features", ["batch", "mel_frames", whisper.bands])
    tokens = whisper.place(whisper.stem(features, stem_as_products))
    for index, block in enumerate(whisper.blocks):
        tokens = block(tokens)
        if index == spec.POOL_AFTER_BLOCK:
            tokens = pool_pairs(tokens, whisper.width)
    tokens = whisper.final_norm(tokens)
    graph.output("embedding", mean_token(tokens), ["batch", whisper.width])
    graph.output(HEAD.name, tensors.linear("head")(tokens), ["batch", "frames", len(spec.LABELS)])
    return graph.model()
