"""A stand-in with VoiceCLAP's interface. Its configuration can make it differ from what the exporter expects."""

import torch
from torch import nn
from torch.nn import functional
from transformers import PreTrainedModel, WhisperFeatureExtractor

from .configuration_voiceclap import VoiceCLAPConfig

CHUNK = 480_000


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.query, self.value, self.out = (nn.Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, bias=False)

    def forward(self, x):
        parts = (layer(x).view(1, 1500, -1, 64).transpose(1, 2) for layer in (self.query, self.key, self.value))
        return self.out(functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attn, self.attn_ln, self.mlp_ln = Attention(width), nn.LayerNorm(width), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        x = x + self.attn(self.attn_ln(x))
        return x + self.mlp(self.mlp_ln(x))


class Tower(nn.Module):
    def __init__(self, config):
        super().__init__()
        width, self.pool = config.width, config.pool
        self.conv1, self.conv2 = nn.Conv1d(80, width, 3, padding=1), nn.Conv1d(width, width, 3, 2, padding=1)
        self.register_buffer("positional_embedding", torch.zeros(1500, width))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(config.layers)))
        self.ln_post, self.proj = nn.LayerNorm(width), nn.Linear(width, width)

    def forward(self, mel):
        x = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).transpose(1, 2)
        x = self.blocks(x + self.positional_embedding)
        return self.proj(self.ln_post(functional.avg_pool1d(x.transpose(1, 2), 2).transpose(1, 2) if self.pool else x))


class VoiceCLAP(PreTrainedModel):
    config_class = VoiceCLAPConfig

    def __init__(self, config):
        super().__init__(config)
        width = config.width
        self.audio_encoder = Tower(config)
        self.audio_proj = nn.Sequential(
            nn.Linear(width, width), getattr(nn, config.activation)(), nn.Linear(width, width)
        )
        self.register_buffer("mel_filters", torch.tensor(WhisperFeatureExtractor().mel_filters.T, dtype=torch.float32))

    def compute_log_mel(self, wav):
        power = torch.stft(wav, 400, 160, window=torch.hann_window(400), return_complex=True)[..., :-1].abs() ** 2
        log = (self.mel_filters @ power).clamp(min=self.config.log_floor).log10()
        return (torch.maximum(log, log.max() - 8) + 4) / 4

    def encode_audio(self, mel):
        mean = self.audio_encoder(mel).mean(1)
        return self.audio_proj(mean * torch.sigmoid(mean) if self.config.gated else mean)

    def encode_waveform(self, wav, sample_rate=16_000):
        chunks = functional.pad(wav, (0, -wav.shape[1] % CHUNK)).split(CHUNK, dim=1)
        units = [functional.normalize(self.encode_audio(self.compute_log_mel(chunk)).float()) for chunk in chunks]
        return functional.normalize(torch.stack(units).mean(0))
