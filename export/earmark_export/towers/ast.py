"""The Audio Spectrogram Transformer, from transformers' names."""

import numpy as np

from earmark.features import LogMel
from earmark.manifest import Windowing
from earmark_export.layers import Tensors
from earmark_export.towers.padded import PaddedTower
from earmark_export.transformer import Block, BlockNames, mean_token, repeat_last_frame
from earmark_quantize.graph import Value

NAMES = BlockNames(
    "attention.attention.query", "attention.attention.key", "attention.attention.value", "attention.output.dense",
    "layernorm_before", "intermediate.dense", "output.dense", "layernorm_after",
)  # fmt: skip
CLASS_TOKENS = 2


def kaldi_front_end(bands: int, frames: int, mean: float, deviation: float) -> LogMel:
    """AST standardises natural logarithms by twice the deviation, after it has padded with zeros."""
    offset = -mean / (2 * deviation)
    return LogMel(
        fft_size=512,
        centred=False,
        remove_mean=True,
        preemphasis=0.97,
        taper="symmetric_hann",
        mel_scale="kaldi",
        bands=bands,
        low_hz=20.0,
        power_floor=float(np.finfo(np.float32).eps),
        range_db=None,
        scale=float(np.log(10) / 10 / (2 * deviation)),
        offset=offset,
        full_frames=frames,
        pad_value=offset,
    )


class SpectrogramTransformer(PaddedTower):
    def __init__(self, tensors: Tensors, front_end: LogMel, strides: tuple[int, int], heads: int, epsilon: float):
        """`strides` are the patches', in time and in frequency."""
        assert front_end.full_frames and front_end.pad_value is not None
        self.frames, self.bands, self.strides = front_end.full_frames, front_end.bands, strides
        length = self.frames * front_end.frame_hop
        self.windowing = Windowing(length, length // 2)
        self.blocks = [Block.read(block, NAMES, heads, epsilon) for block in tensors.numbered("encoder.layer")]
        self.final_norm = tensors.norm("layernorm", epsilon)

        embeddings = tensors.under("embeddings")
        patches = embeddings.under("patch_embeddings.projection")
        # The checkpoint is frequency-major. Attention does not mind the order, and here time comes first.
        self.kernels, self.bias = patches["weight"].swapaxes(2, 3), patches["bias"]
        self.width, _, self.patch, patch_bands = self.kernels.shape
        rows = (self.bands - patch_bands) // strides[1] + 1
        positions = embeddings["position_embeddings"][0]
        by_time = positions[CLASS_TOKENS:].reshape(rows, -1, self.width).swapaxes(0, 1).reshape(-1, self.width)
        class_tokens = np.concatenate([embeddings["cls_token"][0], embeddings["distillation_token"][0]])
        self.positions = np.concatenate([positions[:CLASS_TOKENS] + class_tokens, by_time])
        self.padding_token = self.kernels.sum(axis=(1, 2, 3)) * front_end.pad_value + self.bias

    def all_tokens(self, features: Value, as_products: bool) -> Value:
        return self._patches(repeat_last_frame(features, self.frames))

    def real_tokens(self, features: Value) -> tuple[Value, Value]:
        stride = self.strides[0]
        # The last frame is padding.
        last_start = (features.size(1) - 2) / stride * stride
        tokens = self._patches(repeat_last_frame(features, last_start + self.patch))
        return tokens, tokens.slice(1, 0, 1) + self.padding_token

    def needed(self, features: Value) -> int:
        return CLASS_TOKENS

    def pool(self, tokens: Value, stand_ins: tuple[Value, Value] | None = None) -> Value:
        return mean_token(self.final_norm(tokens))

    def finish(self, pooled: Value) -> None:
        pooled.graph.output("embedding", pooled, ["batch", self.width])

    def _patches(self, features: Value) -> Value:
        """The class tokens come first, as zeros: their values are in their positions."""
        graph = features.graph
        grid = graph.Conv(graph.Unsqueeze(features, [1]), self.kernels, self.bias, strides=self.strides)
        return graph.Pad(grid.reshape(0, self.width, -1).transpose(0, 2, 1), [0, CLASS_TOKENS, 0, 0, 0, 0])
