"""`voice` in PyTorch: Whisper's encoder on short unpadded windows, with a score for each frame."""

import torch
from torch import nn
from torch.nn import functional
from transformers import WhisperModel
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from earmark_train.voice.spec import BASE_MODEL, BASE_REVISION, LABELS, POOL_AFTER_BLOCK


class VoiceNetwork(nn.Module):
    def __init__(self, encoder: WhisperEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.config.d_model, len(LABELS))
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.constant_(self.head.bias, -3.5)

    @classmethod
    def from_base_model(cls) -> "VoiceNetwork":
        # On the CPU, eager attention trains faster on windows this short.
        return cls(
            WhisperModel.from_pretrained(BASE_MODEL, revision=BASE_REVISION, attn_implementation="eager").encoder
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """[batch, mel frames, bands] to logits, [batch, frames, labels]."""
        encoder = self.encoder
        stem = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(features.mT)))).mT
        tokens = stem + encoder.embed_positions.weight[: stem.shape[1]]
        for index, block in enumerate(encoder.layers):
            tokens = tokens + block.self_attn(block.self_attn_layer_norm(tokens))[0]
            tokens = tokens + block.fc2(functional.gelu(block.fc1(block.final_layer_norm(tokens))))
            if index == POOL_AFTER_BLOCK:
                tokens = tokens.unflatten(1, (-1, 2)).mean(2)
        logits: torch.Tensor = self.head(encoder.layer_norm(tokens))
        return logits
