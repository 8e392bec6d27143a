from transformers import PretrainedConfig


class VoiceCLAPConfig(PretrainedConfig):
    model_type = "voiceclap"

    def __init__(self, width=64, layers=2, pool=True, activation="GELU", gated=False, log_floor=1e-10, **kwargs):
        super().__init__(**kwargs)
        self.width, self.layers, self.pool, self.activation = width, layers, pool, activation
        self.gated, self.log_floor = gated, log_floor
