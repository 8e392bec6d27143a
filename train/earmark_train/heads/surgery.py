"""Put a head on the tokens inside an encoder's finished graph."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from earmark import Model, OptionError
from earmark.bundle import Bundle
from earmark.features import LogMel
from earmark.manifest import Manifest
from earmark_quantize.graph import Graph, Value

TOKENS = "tokens"
PREFIX = "trained_"
# Tokens are a whole number of these samples apart, and no more than `LONGEST_FRAME`.
FRAME_STEP = 160
LONGEST_FRAME = 1280


def attach(folder: Path, manifest: Manifest, name: str, head: Callable[[Value], Value], frame: int | None) -> None:
    """Give each encoder graph the output `name`, in place of any but `embedding`.

    The tokens are those of the last mean. With `frame`, those of a padded encoder's padding are cut off.
    """
    for encoder in manifest.encoders:
        model = onnx.load(folder / encoder.file, load_external_data=False)
        proto, graph, front_end = model.graph, Graph(PREFIX), manifest.front_end
        _keep_embedding(proto)
        means = [node for node in proto.node if node.op_type == "ReduceMean"]
        if not means:
            raise no_tokens(manifest)
        tokens = Value(graph, means[-1].input[0])
        if frame and isinstance(front_end, LogMel) and front_end.full_frames:
            tokens = tokens.slice(1, 0, Value(graph, "features").size(1) / (frame // front_end.frame_hop) + 1)
        graph.output(name, head(tokens), ["batch", None, None])
        proto.node.extend(graph.proto.node)
        proto.initializer.extend(graph.proto.initializer)
        proto.output.extend(graph.proto.output)
        (folder / encoder.file).write_bytes(model.SerializeToString())


def frame_of(bundle: Bundle, encoder: Model) -> int:
    """How many samples apart the tokens are, in a bundle that has them as an output."""
    length = encoder.manifest.windowing.length
    tokens = Model(bundle, replace(encoder.options, device="cpu")).network.run(np.zeros(length, np.float32))[TOKENS]
    frame = round(length / len(tokens) / FRAME_STEP) * FRAME_STEP
    if tokens.ndim != 2 or not 0 < frame <= LONGEST_FRAME or abs(length / frame - len(tokens)) > 2:
        raise no_tokens(encoder.manifest)
    return frame


def no_tokens(manifest: Manifest) -> OptionError:
    return OptionError(
        f"{manifest.name} has no token for each moment; a locator needs voice, Whisper, WavLM or wav2vec2"
    )


def _keep_embedding(graph: onnx.GraphProto) -> None:
    """Heads come after the embedding in a graph's order, so all that follows it goes."""
    last = next(index for index, node in enumerate(graph.node) if "embedding" in node.output)
    dropped = {name for node in graph.node[last + 1 :] for name in node.input}
    del graph.node[last + 1 :]
    dropped -= {name for node in graph.node for name in node.input}
    for entries, keeps in ((graph.initializer, lambda name: name not in dropped), (graph.output, "embedding".__eq__)):
        for index in reversed(range(len(entries))):
            if not keeps(entries[index].name):
                del entries[index]
