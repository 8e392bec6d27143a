"""A stand-in for ChuckleNet as its card draws it, or with 21 raw prosody values."""

import torch
from torch import nn
from transformers import PretrainedConfig, PreTrainedModel, WavLMConfig, WavLMModel
from transformers.modeling_outputs import SequenceClassifierOutput

from earmark_export.prosody.reference import librosa_prosody


class ChuckleConfig(PretrainedConfig):
    model_type = "chucklenet"

    def __init__(self, wavlm=None, learned=True, activation="ReLU", **kwargs):
        super().__init__(**{"id2label": {0: "no_laugh", 1: "laugh"}} | kwargs)
        self.wavlm, self.learned, self.activation = wavlm, learned, activation


def fusion_layers(sizes, activation="ReLU"):
    layers = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
        layers += [nn.Linear(inputs, outputs), getattr(nn, activation)(), nn.BatchNorm1d(outputs), nn.Dropout(0.3)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 1))


class ChuckleNetVerified(PreTrainedModel):
    config_class = ChuckleConfig
    main_input_name = "input_values"

    def __init__(self, config):
        super().__init__(config)
        self.backbone = WavLMModel(WavLMConfig(**config.wavlm))
        self.prosody = nn.Sequential(nn.Linear(10, 21), nn.BatchNorm1d(21)) if config.learned else nn.Identity()
        self.fusion = fusion_layers([self.backbone.config.hidden_size + 21, 256, 128, 64], config.activation)

    def describe(self, input_values):
        prosody = librosa_prosody(input_values[0].numpy(), "10" if self.config.learned else "21")
        return torch.cat([self.backbone(input_values)[0].mean(1), torch.from_numpy(prosody)[None]], dim=1)

    def score(self, described):
        width = self.backbone.config.hidden_size
        return self.fusion(torch.cat([described[:, :width], self.prosody(described[:, width:])], dim=1))

    def forward(self, input_values, **_):
        logit = self.score(self.describe(input_values))
        return SequenceClassifierOutput(logits=torch.cat([torch.zeros_like(logit), logit], dim=1))
