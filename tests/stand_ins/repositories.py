"""Write each stand-in as its repository is laid out."""

import json
import shutil
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import nn
from torch.nn import functional

from earmark_export import catalogue
from earmark_export.prosody import prosody_graph
from earmark_export.towers.whisper import OPENAI_NAMES, TRANSFORMERS_NAMES
from earmark_quantize.judge import run_all
from tests.stand_ins import encoders, lessons
from tests.stand_ins.remote_code.configuration_voiceclap import VoiceCLAPConfig
from tests.stand_ins.remote_code.modeling_chuckle import ChuckleConfig, ChuckleNetVerified, fusion_layers
from tests.stand_ins.remote_code.modeling_voiceclap import VoiceCLAP

CODE = Path(__file__).parent / "remote_code"
BURST_CLASSES = [f"Burst {index}" for index in range(82)] + ["no_burst"]
AUDIOSET_LABELS = [{0: "Speech", 16: "Laughter", 137: "Music"}.get(i, f"Sound {i}, of a kind") for i in range(527)]
# Where the toy classes go among the 83, and among the 527.
BURST_OF_CLASS = torch.tensor([82, 82, 82, 0, 3, 45, 41, 43, 76, 52, 54, 66, 13, 20, 27])
AUDIOSET_OF_KIND = torch.tensor([0, 16, 27, 137, 72])
binary = functional.binary_cross_entropy_with_logits


def lesson_size(full):
    return 120 if full else 45


def write_voiceclap(folder, full=False, seed=0, **differences):
    whisper = encoders.whisper(full, seed).encoder
    torch.manual_seed(seed)
    model = VoiceCLAP(VoiceCLAPConfig(whisper.config.d_model, whisper.config.encoder_layers, **differences))
    renames = [*zip(TRANSFORMERS_NAMES, OPENAI_NAMES, strict=True), ("layers", "blocks"), ("layer_norm", "ln_post")]
    state = {}
    for name, tensor in whisper.state_dict().items():
        for old, new in [*renames, ("embed_positions.weight", "positional_embedding")]:
            name = name.replace(old, new)
        state[name] = tensor
    assert not model.audio_encoder.load_state_dict(state, strict=False).unexpected_keys
    for layer in (model.audio_encoder.proj, model.audio_proj[0], model.audio_proj[2]):
        nn.init.orthogonal_(layer.weight)
    classes = {"AutoConfig": "configuration_voiceclap.VoiceCLAPConfig", "AutoModel": "modeling_voiceclap.VoiceCLAP"}
    _save_with_code(model, folder, classes)
    return model.eval()


def _save_with_code(model, folder, classes):
    model.config.auto_map = classes
    model.save_pretrained(folder)
    for name in classes.values():
        shutil.copy(CODE / f"{name.partition('.')[0]}.py", folder)


def _folder(root, repository):
    (root / repository.name).mkdir(parents=True, exist_ok=True)
    return root / repository.name


def _blend_checkpoint(embeddings, clips, hidden):
    """It learns the clip's level."""
    levels = torch.tensor([np.log10(clip.std() + 1e-4) for clip in clips], dtype=torch.float32)
    mu, sd = embeddings.mean(0, keepdim=True), embeddings.std(0, keepdim=True)
    layers = {
        "f1": nn.Linear(mu.shape[1], hidden),
        "act": nn.GELU(),
        "drop": nn.Dropout(0.2),
        "f2": nn.Linear(hidden, 1),
    }
    head = nn.Sequential(OrderedDict(layers))
    nn.init.constant_(head.f2.bias, 5)
    targets = (5 + 2 * (levels - levels.mean()) / levels.std())[:, None]
    lessons.fit(head, head, (embeddings - mu) / sd, targets, functional.huber_loss, rate=1e-3)
    return {"state_dict": head.state_dict(), "mu": mu.numpy(), "sd": sd.numpy()}


@torch.no_grad()
def write_voiceclap_family(root, full=False, **differences):
    """Both towers have the same weights here, which saves embedding the lessons twice."""
    tower = root / catalogue.VOICECLAP_COMMERCIAL.name
    model = write_voiceclap(tower, full, **differences)
    clips, classes = lessons.clips(lesson_size(full))
    embeddings = torch.cat([model.encode_waveform(torch.from_numpy(clip)[None]) for clip in clips])

    width, folder = embeddings.shape[1], _folder(root, catalogue.CLASSIFIER)
    net = nn.Sequential(nn.Linear(width, 256), nn.BatchNorm1d(256), nn.GELU(), nn.Dropout(0.3), nn.Linear(256, 83))
    lessons.fit(net, net, embeddings, BURST_OF_CLASS[classes], rate=1e-3)
    state, arch = net.state_dict(prefix="net."), {"D": width, "H": 256, "C": 83, "dropout": 0.3}
    torch.save({"state_dict": state, "arch": arch, "classes": BURST_CLASSES}, folder / catalogue.CLASSIFIER.marker)
    (folder / "class_descriptions.json").write_text(json.dumps({name: f"About {name}." for name in BURST_CLASSES}))

    sibling = _folder(root, catalogue.BLEND_COMMERCIAL) / catalogue.BLEND_COMMERCIAL.marker
    torch.save(_blend_checkpoint(embeddings, clips, 25), sibling)
    folder = _folder(root, catalogue.BLEND)
    for file, hidden in zip(catalogue.BLEND_HEADS.values(), (25, 50, 25), strict=True):
        torch.save(_blend_checkpoint(embeddings, clips, hidden), folder / file)
    shutil.copytree(tower, folder / "voiceclap_small", dirs_exist_ok=True)
    return model, net


class Locator(nn.Module):
    def __init__(self, whisper):
        super().__init__()
        width = whisper.config.d_model
        self.whisper = whisper
        self.proj = nn.Sequential(nn.Linear(width, width // 2), nn.GELU(), nn.Dropout(0.1))
        self.temporal = nn.Sequential(nn.Conv1d(width // 2, width // 2, 7, padding=3), nn.GELU(), nn.Dropout(0.1))
        self.out = nn.Linear(width // 2, 1)

    def encode(self, samples):
        mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
        return self.whisper.encoder(mel.input_features)[0]

    def score(self, tokens):
        return self.out(self.temporal(self.proj(tokens).mT).mT)[..., 0]


@torch.no_grad()
def write_locator(root, full=False):
    torch.manual_seed(0)
    model = Locator(encoders.whisper(full))
    scenes = [lessons.scene(seed) for seed in range(6)]
    tokens, targets = torch.cat([model.encode(s) for s, _ in scenes]), torch.stack([t for _, t in scenes])
    head = nn.ModuleList([model.proj, model.temporal, model.out])
    lessons.fit(model.score, head, tokens, targets, binary, steps=20 if full else 60, rate=1e-3 if full else 1e-2)
    torch.save(model.state_dict(), _folder(root, catalogue.LOCATOR) / catalogue.LOCATOR.marker)
    return model.eval()


@torch.no_grad()
def write_ast(root, full=False):
    torch.manual_seed(0)
    model, extractor = encoders.ast(full, AUDIOSET_LABELS), transformers.ASTFeatureExtractor()
    clips, classes = lessons.clips(lesson_size(full) * 2 // 3, 163_840)
    values = extractor(clips, sampling_rate=16_000, return_tensors="pt").input_values
    pooled = torch.cat([model.base_model(each[None]).pooler_output for each in values])
    targets = functional.one_hot(AUDIOSET_OF_KIND[classes // 3], 527).float()
    lessons.fit(model.classifier, model.classifier, pooled, targets, binary, steps=300, rate=3e-3 if full else 3e-2)
    for part in (model, extractor):
        part.save_pretrained(root / catalogue.AST.name)
    return model


def write_wavlm(root, full=False):
    model = encoders.wavlm(full)
    model.save_pretrained(root / catalogue.WAVLM.name, safe_serialization=False)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(root / catalogue.WAVLM.name)
    # As in checkpoints from before PyTorch renamed weight norm's parts.
    older = {"parametrizations.weight.original0": "weight_g", "parametrizations.weight.original1": "weight_v"}
    state = model.state_dict()
    for new, old in older.items():
        state = {name.replace(new, old): tensor for name, tensor in state.items()}
    torch.save(state, root / catalogue.WAVLM.name / "pytorch_model.bin")
    return model


def _laughter_lesson(wavlm, variant, full):
    clips, classes = lessons.clips(lesson_size(full) * 2 // 3, 80_000)
    prosody = [out["side"] for out in run_all(prosody_graph(variant), ({"samples": clip} for clip in clips))]
    means = torch.cat([wavlm(torch.from_numpy(clip)[None])[0].mean(1) for clip in clips])
    return torch.cat([means, torch.from_numpy(np.stack(prosody))], dim=1), (classes >= 6).float()[:, None]


def _fit_fusion(score, trained, first, inputs, targets):
    """Trained on inputs of one scale, which is then folded into the layers that take them."""
    scale = inputs.std(0) + 1e-3
    lessons.fit(score, trained, inputs / scale, targets, binary, steps=40, rate=1e-3)
    for layer, columns in first:
        layer.weight[:, : len(scale[columns])] /= scale[columns]


@torch.no_grad()
def write_chucklenet(folder, wavlm, full=False, learned=True, activation="ReLU"):
    torch.manual_seed(0)
    model = ChuckleNetVerified(ChuckleConfig(wavlm.config.to_dict(), learned, activation)).eval()
    model.backbone.load_state_dict(wavlm.state_dict())
    width = wavlm.config.hidden_size
    first = [(model.fusion[0], slice(width)), (model.prosody[0], slice(width, None))] if learned else []
    lesson = _laughter_lesson(wavlm, "10" if learned else "21", full)
    _fit_fusion(
        model.score, nn.ModuleList([model.prosody, model.fusion]), first or [(model.fusion[0], slice(None))], *lesson
    )
    code = "modeling_chuckle."
    _save_with_code(
        model,
        folder,
        {"AutoConfig": code + "ChuckleConfig", "AutoModelForAudioClassification": code + type(model).__name__},
    )
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    return model


@torch.no_grad()
def write_author_head(path, wavlm, full=False):
    torch.manual_seed(0)
    net = fusion_layers([wavlm.config.hidden_size + 23, 512, 256, 64])
    _fit_fusion(net, net, [(net[0], slice(None))], *_laughter_lesson(wavlm, "23", full))
    torch.save(net.state_dict(prefix="net."), path)
    return net


def write_all(root, full=False):
    """A folder for `earmark export NAME --from`. Returns the PyTorch models."""
    voiceclap, classifier = write_voiceclap_family(root, full)
    if full:
        # Quicker, and the other encoders' outputs vary far more than this rounding.
        torch.set_float32_matmul_precision("medium")
    wavlm = write_wavlm(root, full)
    return {
        "voiceclap": voiceclap,
        "classifier": classifier,
        "locator": write_locator(root, full),
        "ast": write_ast(root, full),
        "wavlm": wavlm,
        "chucklenet": write_chucklenet(root / catalogue.CHUCKLENET.name, wavlm, full),
    }
