"""Whisper's encoder, from transformers' or OpenAI's names."""

from dataclasses import dataclass

from earmark.features import Floats
from earmark_export.layers import Convolution, Norm, Tensors
from earmark_export.transformer import Block, BlockNames
from earmark_quantize.graph import Value

TRANSFORMERS_NAMES = BlockNames(
    "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "self_attn_layer_norm",
    "fc1", "fc2", "final_layer_norm",
)  # fmt: skip
OPENAI_NAMES = BlockNames("attn.query", "attn.key", "attn.value", "attn.out", "attn_ln", "mlp.0", "mlp.2", "mlp_ln")
# Every published size has it, and a bare state dict does not say.
HEAD_WIDTH = 64


@dataclass(frozen=True)
class Whisper:
    first: Convolution
    second: Convolution
    positions: Floats
    blocks: list[Block]
    final_norm: Norm

    @classmethod
    def read(cls, tensors: Tensors, heads: int | None = None) -> "Whisper":
        if "positional_embedding" in tensors:
            positions, blocks, names, final_norm = "positional_embedding", "blocks", OPENAI_NAMES, "ln_post"
        else:
            positions, blocks, names, final_norm = "embed_positions.weight", "layers", TRANSFORMERS_NAMES, "layer_norm"
        heads = heads or tensors[positions].shape[1] // HEAD_WIDTH
        return cls(
            tensors.convolution("conv1", padding=1),
            tensors.convolution("conv2", stride=2, padding=1),
            tensors[positions],
            [Block.read(block, names, heads) for block in tensors.numbered(blocks)],
            tensors.norm(final_norm),
        )

    @property
    def width(self) -> int:
        return int(self.positions.shape[1])

    @property
    def bands(self) -> int:
        return int(self.first.weight.shape[1])

    def stem(self, features: Value, as_products: bool = False) -> Value:
        """[batch, frames, bands] to half as many tokens, without their positions."""
        graph = features.graph
        # The first convolution is cheap, and its input, the spectrogram, does not bear rounding.
        return graph.Gelu(self.second(graph.Gelu(self.first(features)), as_products))

    def place(self, tokens: Value) -> Value:
        return tokens + tokens.graph.constant(self.positions).slice(0, 0, tokens.size(1))
