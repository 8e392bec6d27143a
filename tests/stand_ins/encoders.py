"""The stand-ins' encoders, as transformers models."""

import torch
import transformers
from torch.nn import functional
from transformers.models.whisper.modeling_whisper import sinusoids

from earmark_export import catalogue

SMALL_WAVEFORM = {
    "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128,
    "conv_dim": (48,) * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4,
}  # fmt: skip
SMALL_AST = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 128}


def enliven(model, seed=0):
    """Initial weights are too small, and initial norms too plain, to show a wrong graph."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            noise = torch.randn(weight.shape, generator=generator)
            if weight.ndim == 1 or "_const" in name or "original0" in name:
                weight += 0.1 * noise
            elif "embed_positions" in name:
                weight.copy_(0.3 * sinusoids(*weight.shape))
            elif "position_embeddings" in name or "_token" in name:
                weight.copy_(0.1 * noise)
            else:
                weight.copy_(noise / weight[0].numel() ** 0.5)
    return model.eval()


def small_whisper_config(**changes):
    sizes = {"d_model": 64, "encoder_layers": 2, "encoder_attention_heads": 1, "encoder_ffn_dim": 256}
    decoder = {"decoder_layers": 1, "decoder_attention_heads": 1, "decoder_ffn_dim": 8, "vocab_size": 8}
    tokens = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0)
    return transformers.WhisperConfig(**sizes | decoder | tokens | changes)


def whisper(full, seed=0):
    if full:
        return transformers.WhisperModel.from_pretrained(catalogue.WHISPER_SMALL.name).eval()
    return enliven(transformers.WhisperModel(small_whisper_config()), seed)


def wavlm(full):
    if not full:
        return enliven(transformers.WavLMModel(transformers.WavLMConfig(**SMALL_WAVEFORM)))
    torch.manual_seed(0)
    model = transformers.WavLMModel(transformers.WavLMConfig())
    model.load_state_dict(
        transformers.Wav2Vec2Model.from_pretrained(catalogue.WAV2VEC2.name).state_dict(), strict=False
    )
    return model.eval()


def ast(full, labels):
    config = transformers.ASTConfig(id2label=dict(enumerate(labels)), **({} if full else SMALL_AST))
    model = transformers.ASTForAudioClassification(config)
    if not full:
        return enliven(model)
    state = transformers.ViTModel.from_pretrained("google/vit-base-patch16-224", add_pooling_layer=False).state_dict()
    patches, positions = "embeddings.patch_embeddings.projection.weight", state["embeddings.position_embeddings"]
    grid = functional.interpolate(positions[:, 1:].mT.reshape(1, -1, 14, 14), (12, 101), mode="bilinear")
    state[patches] = state[patches].sum(1, keepdim=True)
    state["embeddings.distillation_token"] = state["embeddings.cls_token"]
    state["embeddings.position_embeddings"] = torch.cat([positions[:, [0, 0]], grid.flatten(2).mT], dim=1)
    model.base_model.load_state_dict(state)
    return model.eval()
