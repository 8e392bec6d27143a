"""The published models that earmark knows by name. It can be imported without the `export` extra."""

from dataclasses import dataclass
from pathlib import Path

from earmark.errors import ModelNotFoundError
from earmark.manifest import PLAIN_NAME


@dataclass(frozen=True)
class Repository:
    """A folder is recognised as a copy by a `marker` file, or else by the `model_type` in its config.json."""

    name: str
    revision: str | None = None
    licence: str = "unknown"
    marker: str | None = None
    model_type: str | None = None
    # What to download. Without it: the configuration, the code and one set of weights.
    files: tuple[str, ...] = ()
    # Whether a single file of weights can take its place.
    loose_head: bool = False


AST = Repository(
    "MIT/ast-finetuned-audioset-10-10-0.4593",
    "f826b80d28226b62986cc218e5cec390b1096902",
    "BSD-3-Clause",
    model_type="audio-spectrogram-transformer",
)
VOICECLAP_COMMERCIAL = Repository(
    "laion/voiceclap-commercial", "4e0170bf9a7e29704dd3a26ca92855b3cdd8706c", "CC BY 4.0", "modeling_voiceclap.py"
)
VOICECLAP_SMALL = Repository("laion/voiceclap-small", None, "CC BY 4.0", "modeling_voiceclap.py")
CLASSIFIER = Repository(
    "laion/vocal-burst-detector-v2",
    marker="vocal_burst_mlp_v2.pt",
    files=("vocal_burst_mlp_v2.pt", "class_descriptions.json"),
)
LOCATOR = Repository(
    "laion/vocalburst-locator", "3e4a8392fe0c2ee56e375b6244b033c96110287c", marker="model_v2.pt", files=("model_v2.pt",)
)
BLEND_HEADS = {"base": "blend_head_base_d0.2.pt", "big": "blend_head_big_d0.2.pt", "v1": "blend_head.pt"}
# With its own copy of VoiceCLAP-small, which is the very tower that its heads were trained on.
BLEND = Repository(
    "laion/voiceclap-vocalburst-blend",
    licence="CC BY 4.0",
    marker=BLEND_HEADS["base"],
    files=(*BLEND_HEADS.values(), "voiceclap_small/*"),
)
BLEND_COMMERCIAL = Repository(
    "laion/voiceclap-commercial-vocalburst-blend",
    "fe7086f447f1de2aeb0fbf78f02b99b9c5e5074a",
    "CC BY 4.0",
    "blend_head_commercial.pt",
    files=("blend_head_commercial.pt",),
)
WAVLM = Repository("microsoft/wavlm-base", "efa81aae7ff777e464159e0f877d54eac5b84f81", model_type="wavlm")
CHUCKLENET = Repository("Hayasuki/ChuckleNet-Ten", model_type="chuckle", loose_head=True)
WAV2VEC2 = Repository(
    "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156", "Apache-2.0", model_type="wav2vec2"
)
WHISPER_TINY = Repository(
    "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "Apache-2.0", model_type="whisper"
)
WHISPER_BASE = Repository(
    "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", "Apache-2.0", model_type="whisper"
)
WHISPER_SMALL = Repository(
    "openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", "Apache-2.0", model_type="whisper"
)


@dataclass(frozen=True)
class Entry:
    does: str
    repositories: tuple[Repository, ...]
    # The function in `earmark_export.models` that makes its blueprint, as "module.function".
    builder: str
    megabytes: int
    # Whether this project has run the export on the published weights, or on stand-ins only.
    real_weights: bool = False
    # The entry that names the spans which this one finds.
    namer: str | None = None


_CLASSIFIER_PARTS = (VOICECLAP_COMMERCIAL, CLASSIFIER, BLEND_COMMERCIAL)
CATALOGUE = {
    "ast": Entry("527 AudioSet sounds", (AST,), "pretrained.audioset", 100),
    "bursts": Entry(
        "finds vocal bursts, then names them", (LOCATOR,), "locator.locator", 210, namer="burst-classifier"
    ),
    "burst-locator": Entry("finds vocal bursts", (LOCATOR,), "locator.locator", 110),
    "burst-classifier": Entry("names a burst: 77 kinds", _CLASSIFIER_PARTS, "voiceclap.classifier", 110),
    "blend": Entry("how naturally a burst blends in, 0 to 10", (BLEND, VOICECLAP_SMALL), "voiceclap.blend", 110),
    "laughter": Entry("laughter in 5 s windows", (CHUCKLENET, WAVLM), "laughter.laughter", 110),
    "whisper-tiny": Entry("encoder", (WHISPER_TINY,), "pretrained.encoder", 12, real_weights=True),
    "whisper-base": Entry("encoder", (WHISPER_BASE,), "pretrained.encoder", 27, real_weights=True),
    "whisper-small": Entry("encoder", (WHISPER_SMALL,), "pretrained.encoder", 100, real_weights=True),
    "wavlm": Entry("encoder", (WAVLM,), "pretrained.encoder", 110),
    "wav2vec2": Entry("encoder", (WAV2VEC2,), "pretrained.encoder", 110, real_weights=True),
}


def require_exportable(model: str) -> None:
    """A catalogue name, a checkpoint's folder, or a repository's name that is not a mistyped local path."""
    owner, _, name = model.partition("/")
    on_the_hub = PLAIN_NAME.fullmatch(owner) and PLAIN_NAME.fullmatch(name) and not Path(owner).exists()
    if not (model in CATALOGUE or (Path(model) / "config.json").is_file() or on_the_hub):
        names = ", ".join(CATALOGUE)
        raise ModelNotFoundError(f"{model} is not a model's folder, an owner/repository on the hub, or one of: {names}")
