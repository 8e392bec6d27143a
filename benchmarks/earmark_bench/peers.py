"""What a user would run without earmark: PyTorch, optimum's float export, and its int8 export.

On speed, every doubt goes their way. They get earmark's quick log-mel and the fastest int8 settings,
and they skip the heads on the embedding, the scoring and the joining into events. They run a head on the tokens.
"""

import hashlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from earmark.bundle import cache_folder
from earmark.devices import open_session
from earmark.features import SAMPLE_RATE, Floats, LogMel, pad_frames
from earmark.network import run_graph
from earmark.onnx_runtime import onnxruntime
from earmark.windows import pad_window
from earmark_bench.rows import PYTORCH, STOCK_FLOAT, STOCK_INT8
from earmark_export.blueprint import Blueprint
from earmark_export.errors import ExportError
from earmark_export.front_end_graph import front_end_graph
from earmark_export.models.encoders import AST
from earmark_export.prosody import NAMES
from earmark_export.prosody.reference import librosa_prosody
from earmark_export.staging import staged
from earmark_quantize.graph import OPSET, Graph

FILES = {STOCK_FLOAT: "model.onnx", STOCK_INT8: "model_quantized.onnx"}
WASM_FILE = "model_quantized_attention.onnx"
HEAD = "head_"

type Step = Callable[[Floats], Floats]


class Peers:
    def __init__(self, blueprint: Blueprint) -> None:
        if blueprint.original is None:
            raise ExportError(f"{blueprint.graphs.manifest.name} has no stock encoder to compare with")
        self.graphs = blueprint.graphs
        self.encoder: Any = blueprint.original
        self.head = blueprint.original_head
        self.model_type = getattr(getattr(self.encoder, "config", None), "model_type", None)
        mel = self.graphs.manifest.front_end
        self._log_mel = open_session(front_end_graph(mel).SerializeToString()) if isinstance(mel, LogMel) else None
        made_from = repr((self.graphs.manifest.sources, bool(self.head), sums_saturate()))
        self.folder = cache_folder() / "peers" / hashlib.sha256(made_from.encode()).hexdigest()[:16]
        if not self.folder.is_dir():
            with staged(self.folder) as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
                self._export(folder)

    def input(self, window: Floats) -> Floats:
        """With a batch axis, padded and laid out as the stock model takes it."""
        front_end, features = self.graphs.manifest.front_end, pad_window(window, self.graphs.manifest.windowing)
        if self._log_mel:
            features = run_graph(self._log_mel, {"samples": features})["features"]
        if isinstance(front_end, LogMel) and front_end.full_frames:
            features = pad_frames(features, front_end.full_frames)
            features = features if self.model_type == AST else features.T
        return np.ascontiguousarray(features[np.newaxis])

    def stock_int8_for_wasm(self) -> tuple[Path, str]:
        """Its file, and its input's name."""
        path = self.folder / WASM_FILE
        return path, onnx.load(path).graph.input[0].name

    def runners(self, threads: int) -> dict[str, Step]:
        """Each takes one window of samples, and gives its pooled embedding."""
        torch.set_num_threads(threads)
        runners = {PYTORCH: self._whole(_in_pytorch(self.encoder), self.head and _in_pytorch(self.head))}
        for name, file in FILES.items():
            head = self.head and _in_onnxruntime(self.folder / f"{HEAD}{file}", threads)
            runners[name] = self._whole(_in_onnxruntime(self.folder / file, threads), head)
        return runners

    def _whole(self, encode: Step, head: Step | None) -> Step:
        side = self.graphs.side
        width = side and str(side.graph.output[0].type.tensor_type.shape.dim[1].dim_value)
        variant = next((variant for variant in NAMES if variant == width), None)

        def run(window: Floats) -> Floats:
            if variant:
                librosa_prosody(window, variant)
            tokens = encode(self.input(window))
            if head:
                head(tokens)
            pooled: Floats = (tokens[0, :2] if self.model_type == AST else tokens[0]).mean(axis=0)
            return pooled

        return run

    def _export(self, folder: Path) -> None:
        from earmark_export.optimum_onnx import export, model_configs

        path, example = folder / FILES[STOCK_FLOAT], self.input(np.zeros(SAMPLE_RATE, np.float32))
        if self.model_type is None:
            # optimum does not know a model with its own code, so it is traced as optimum would trace it.
            _trace(self.encoder, example, path)
        else:
            names = {AST: "AST", "whisper": "Whisper", "wavlm": "WavLM", "wav2vec2": "Wav2Vec2"}
            config = getattr(model_configs, f"{names[self.model_type]}OnnxConfig")(self.encoder.config)
            export(self.encoder, config.with_behavior("encoder") if self.model_type == "whisper" else config, path)
        quantize_as_stock(path, folder / FILES[STOCK_INT8])
        quantize_as_stock(path, folder / WASM_FILE, for_wasm=True)
        if self.head:
            head_path = folder / f"{HEAD}{FILES[STOCK_FLOAT]}"
            _trace(_AsModule(self.head), _in_pytorch(self.encoder)(example), head_path)
            quantize_as_stock(head_path, folder / f"{HEAD}{FILES[STOCK_INT8]}")


class _AsModule(torch.nn.Module):
    def __init__(self, forward: Callable[[Any], Any]) -> None:
        super().__init__()
        self.forward = forward


def _trace(module: torch.nn.Module, example: Floats, path: Path) -> None:
    torch.onnx.export(module, (torch.from_numpy(example.copy()),), path, opset_version=OPSET, dynamo=False)


def sums_saturate() -> bool:
    """Whether this processor adds pairs of 8-bit products in 16 bits, as x86 does without VNNI."""
    graph, inputs, weights = Graph(), np.full((16, 16), 255, np.uint8), np.full((16, 16), 127, np.int8)
    graph.output("sums", graph.MatMulInteger(graph.input("bytes", None, np.uint8), weights), None, np.int32)
    (sums,) = open_session(graph.model().SerializeToString()).run(None, {"bytes": inputs})
    return not np.array_equal(sums, inputs.astype(np.int32) @ weights)


def quantize_as_stock(source: Path, target: Path, for_wasm: bool = False) -> None:
    """The best settings found: only MatMul, per channel. Rounding attention too is quicker on WebAssembly alone."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(
        source,
        target,
        ["MatMul"],
        per_channel=True,
        reduce_range=not for_wasm and sums_saturate(),
        weight_type=QuantType.QInt8,
        extra_options={"MatMulConstBOnly": not for_wasm},
    )


def _in_pytorch(module: Callable[[Any], Any]) -> Step:
    def run(values: Floats) -> Floats:
        with torch.inference_mode():
            output = module(torch.from_numpy(values))
        found: Floats = (output if isinstance(output, torch.Tensor) else output[0]).numpy()
        return found

    return run


def _in_onnxruntime(path: Path, threads: int) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # Or the encoder's idle threads would spin on the cores that its head needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda values: session.run(None, {name: values})[0]
