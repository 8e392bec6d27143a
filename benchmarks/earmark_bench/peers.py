"""What a user would run without earmark: PyTorch, optimum's float export, and its int8 export.

Every doubt goes their way. They get earmark's quick log-mel, the int8 settings that are fastest and most faithful,
and they skip the heads, the scoring and the joining into events.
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
from earmark.features import Floats, LogMel, pad_frames
from earmark.onnx_runtime import onnxruntime
from earmark_bench.rows import PYTORCH, STOCK_FLOAT, STOCK_INT8
from earmark_export.blueprint import Blueprint
from earmark_export.errors import ExportError
from earmark_export.models.encoders import AST
from earmark_export.prosody import NAMES
from earmark_export.prosody.reference import librosa_prosody
from earmark_export.writing import staged
from earmark_quantize.graph import OPSET

FILES = {STOCK_FLOAT: "model.onnx", STOCK_INT8: "model_quantized.onnx"}
WASM_FILE = "model_quantized_attention.onnx"


class Peers:
    def __init__(self, blueprint: Blueprint) -> None:
        if blueprint.original is None:
            raise ExportError(f"{blueprint.graphs.manifest.name} has no stock encoder to compare with")
        self.graphs = blueprint.graphs
        self.encoder: Any = blueprint.original
        self.model_type = getattr(getattr(self.encoder, "config", None), "model_type", None)
        key = hashlib.sha256(repr(self.graphs.manifest.sources).encode()).hexdigest()[:16]
        self.folder = cache_folder() / "peers" / key
        if not self.folder.is_dir():
            with staged(self.folder) as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
                self._export(folder)

    def input(self, window: Floats) -> Floats:
        """With a batch axis, padded and laid out as the stock model takes it."""
        features, front_end = self.graphs.features(window), self.graphs.manifest.front_end
        if isinstance(front_end, LogMel) and front_end.full_frames:
            features = pad_frames(features, front_end.full_frames)
            features = features if self.model_type == AST else features.T
        return np.ascontiguousarray(features[np.newaxis])

    def stock_int8_for_wasm(self) -> tuple[Path, str]:
        """Its file, and its input's name."""
        path = self.folder / WASM_FILE
        return path, onnx.load(path).graph.input[0].name

    def runners(self, threads: int) -> dict[str, Callable[[Floats], Floats]]:
        """Each takes one window of samples, and gives its pooled embedding."""
        torch.set_num_threads(threads)
        encoders = {PYTORCH: self._pytorch} | {name: self._stock(file, threads) for name, file in FILES.items()}
        return {name: self._whole(encode) for name, encode in encoders.items()}

    def _whole(self, encode: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        side = self.graphs.side
        width = side and str(side.graph.output[0].type.tensor_type.shape.dim[1].dim_value)
        variant = next((variant for variant in NAMES if variant == width), None)

        def run(window: Floats) -> Floats:
            if variant:
                librosa_prosody(window, variant)
            tokens = encode(self.input(window))[0]
            pooled: Floats = (tokens[:2] if self.model_type == AST else tokens).mean(axis=0)
            return pooled

        return run

    def _pytorch(self, values: Floats) -> Floats:
        with torch.inference_mode():
            output = self.encoder(torch.from_numpy(values))
        tokens: Floats = (output if isinstance(output, torch.Tensor) else output[0]).numpy()
        return tokens

    def _stock(self, file: str, threads: int) -> Callable[[Floats], Floats]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        session = onnxruntime.InferenceSession(self.folder / file, options, ["CPUExecutionProvider"])
        name = session.get_inputs()[0].name
        return lambda values: session.run(None, {name: values})[0]

    def _export(self, folder: Path) -> None:
        from onnxruntime.quantization import QuantType, quantize_dynamic
        from optimum.exporters.onnx import export, model_configs

        path = folder / FILES[STOCK_FLOAT]
        if self.model_type is None:
            # optimum does not know a model with its own code, so it is traced as optimum would trace it.
            example = torch.from_numpy(self.input(np.zeros(16_000, np.float32)))
            torch.onnx.export(self.encoder, (example,), path, opset_version=OPSET, dynamo=False)
        else:
            names = {AST: "AST", "whisper": "Whisper", "wavlm": "WavLM", "wav2vec2": "Wav2Vec2"}
            config = getattr(model_configs, f"{names[self.model_type]}OnnxConfig")(self.encoder.config)
            export(self.encoder, config.with_behavior("encoder") if self.model_type == "whisper" else config, path)
        # The best settings found: only MatMul, per channel. Rounding attention too is quicker on WebAssembly alone.
        for file in (FILES[STOCK_INT8], WASM_FILE):
            options = {"MatMulConstBOnly": file != WASM_FILE}
            quantize_dynamic(
                path, folder / file, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8, extra_options=options
            )
