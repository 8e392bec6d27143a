"""Watch what flows into each product while the float graph runs on real sound."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from earmark.devices import open_session
from earmark.features import Floats
from earmark.parallel import usable_cores

TOKENS_PER_CLIP = 48


@dataclass(frozen=True)
class Activations:
    """Each is [clips, rows, channels]: one row of each clip's extremes, and tokens drawn at random."""

    lowest: Floats
    highest: Floats
    tokens: Floats

    def shifted(self, centre: Floats | float, spread: Floats) -> "Activations":
        return Activations(*((part - centre) / spread for part in (self.lowest, self.highest, self.tokens)))


def observe(model: onnx.ModelProto, names: Iterable[str], features: Iterable[Floats]) -> dict[str, Activations]:
    """`features` are the graph's inputs, without the batch axis."""
    watched = sorted(set(names))
    outputs = len(model.graph.output)
    model.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in watched)
    session = open_session(model.SerializeToString(), threads=usable_cores())
    del model.graph.output[outputs:]

    rng = np.random.default_rng(0)
    seen: dict[str, list[tuple[Floats, Floats, Floats]]] = {name: [] for name in watched}
    for clip in features:
        for name, tensor in zip(watched, session.run(watched, {"features": clip[np.newaxis]}), strict=True):
            rows = tensor.reshape(-1, tensor.shape[-1])
            drawn = rows[rng.integers(len(rows), size=TOKENS_PER_CLIP)]
            seen[name].append((rows.min(axis=0, keepdims=True), rows.max(axis=0, keepdims=True), drawn))
    return {name: Activations(*map(np.stack, zip(*clips, strict=True))) for name, clips in seen.items()}
