"""Checkpoints that differ from what is expected: each is matched, traced or refused."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import earmark
from earmark_export import catalogue
from earmark_export.checkpoints import read_checkpoint
from earmark_export.errors import CheckpointError, ConsentError, ExportError, MismatchError
from earmark_export.exporting import export, plan_export
from earmark_export.heads import Layout, Stack, heads_graph
from earmark_export.job import Settings
from earmark_quantize.judge import run_all
from tests.conftest import CHECKING_CLIPS
from tests.stand_ins import encoders, repositories


def planned(name, *copies, **settings):
    return plan_export(str(name), Settings(copies, **{"trust_remote_code": True} | settings))[0]


def blend_with(stand_ins, tmp_path, **differences):
    folder = shutil.copytree(stand_ins[0] / catalogue.BLEND.name, tmp_path / "blend")
    repositories.write_voiceclap(folder / "voiceclap_small", **differences)
    return folder


@pytest.mark.parametrize("differences", [{"activation": "ReLU"}, {"pool": False}], ids=str)
def test_voiceclaps_inferred_details_are_settled_by_comparison(stand_ins, tmp_path, differences):
    assert "traced" not in planned("blend", blend_with(stand_ins, tmp_path, **differences)).graphs.manifest.verification


def test_a_voiceclap_that_the_builder_cannot_match_is_traced(stand_ins, tmp_path, sample):
    settings = Settings(
        (blend_with(stand_ins, tmp_path, gated=True),), trust_remote_code=True, checking_clips=CHECKING_CLIPS
    )
    model = earmark.load(export("blend", tmp_path / "out", settings))
    assert "traced" in model.manifest.verification
    assert model.manifest.encoders[0].recipe.startswith("int8")
    assert np.linalg.norm(model.embed(sample)) == pytest.approx(1)


def test_another_front_end_stops_the_export(stand_ins, tmp_path):
    with pytest.raises(MismatchError, match="does not match"):
        planned("blend", blend_with(stand_ins, tmp_path, log_floor=1e-3))


def test_a_head_on_a_tower_of_another_size_is_refused(stand_ins, tmp_path):
    folder = blend_with(stand_ins, tmp_path)
    head = {"state_dict": nn.Linear(40, 1).state_dict(prefix="f1."), "mu": np.zeros(40), "sd": np.ones(40)}
    torch.save(head, folder / catalogue.BLEND_HEADS["v1"])
    with pytest.raises(CheckpointError, match=r"takes 40 values.*gives 64"):
        planned("blend", folder)


def test_remote_code_waits_for_consent(stand_ins, tmp_path):
    folder = blend_with(stand_ins, tmp_path)
    with (folder / "voiceclap_small" / "modeling_voiceclap.py").open("a") as code:
        code.write(f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    for refusal in (False, lambda name: False):
        with pytest.raises(ConsentError, match="--trust-remote-code"):
            planned("blend", folder, trust_remote_code=refusal)
    with pytest.raises(CheckpointError, match="not an audio classifier"):
        planned(folder / "voiceclap_small", trust_remote_code=False)
    assert not (tmp_path / "ran").exists()
    planned("blend", folder, trust_remote_code=lambda name: name == "laion/voiceclap-small")
    assert (tmp_path / "ran").exists()


def test_a_pickle_that_would_run_code_is_not_loaded(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"weight": Touch()}, tmp_path / "head.pt")
    with pytest.raises(CheckpointError, match="plain data"):
        read_checkpoint(tmp_path / "head.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("layers", "layout"),
    [
        ([nn.Linear(9, 7), nn.BatchNorm1d(7), nn.GELU(), nn.Linear(7, 3)], Layout("gelu")),
        ([nn.Linear(9, 7), nn.ReLU(), nn.BatchNorm1d(7), nn.Linear(7, 3)], Layout("relu", norm_after_activation=True)),
        ([nn.Linear(9, 7), nn.LayerNorm(7), nn.GELU(), nn.Dropout(), nn.Linear(7, 3, bias=False)], Layout("gelu")),
        ([nn.LayerNorm(9), nn.Linear(9, 3)], Layout(None)),
    ],
)
def test_one_loader_reads_each_kind_of_head(layers, layout):
    net, rng = encoders.enliven(nn.Sequential(*layers)), np.random.default_rng(0)
    values, mu, sd = (rng.uniform(1, 3, shape).astype(np.float32) for shape in ((20, 9), (1, 9), (1, 9)))
    net.train()(torch.from_numpy(values))
    graph = heads_graph(9, {"h": Stack.read({"state_dict": net.eval().state_dict(), "mu": mu, "sd": sd}, layout)})
    found = [outputs["h"] for outputs in run_all(graph, ({"embedding": row} for row in values))]
    assert np.allclose(found, net(torch.from_numpy((values - mu) / sd)).detach(), atol=1e-5)
    assert not {"Mul", "BatchNormalization"} & {node.op_type for node in graph.graph.node[2:]}


@pytest.fixture
def wavlm(stand_ins):
    return stand_ins[0] / catalogue.WAVLM.name, stand_ins[1]["wavlm"]


def test_chucklenets_own_code_settles_its_prosody_and_activation(wavlm, tmp_path):
    repositories.write_chucklenet(tmp_path, wavlm[1], learned=False, activation="GELU")
    assert planned("laughter", wavlm[0], tmp_path).graphs.manifest.verification.endswith("21 prosody values")


def test_without_its_code_the_user_must_say_which_prosody(stand_ins):
    with pytest.raises(ExportError, match="--prosody learned or --prosody raw"):
        planned("laughter", stand_ins[0], trust_remote_code=False)
    said = planned("laughter", stand_ins[0], trust_remote_code=False, prosody="learned")
    assert "through a learned layer; the model's own code was not run" in said.graphs.manifest.verification
    with pytest.raises(MismatchError):
        planned("laughter", stand_ins[0], prosody="raw")


def test_the_authors_head_loads_from_a_path(wavlm, tmp_path):
    repositories.write_author_head(tmp_path / "head.pt", wavlm[1])
    assert "23 prosody values" in planned("laughter", wavlm[0], tmp_path / "head.pt").graphs.manifest.verification


def test_a_head_that_does_not_fit_wavlm_is_refused_with_both_sizes(wavlm, tmp_path):
    torch.save(repositories.fusion_layers([405, 256, 64]).state_dict(prefix="net."), tmp_path / "text.pt")
    with pytest.raises(CheckpointError, match=r"takes 405 values.*85 or 87.*--from FILE"):
        planned("laughter", wavlm[0], tmp_path / "text.pt")


LABELS = {"id2label": {0: "calm", 1: "angry", 2: "sad"}, "classifier_proj_size": 32}
WAVEFORM = encoders.SMALL_WAVEFORM | LABELS
FINE_TUNED = {
    "whisper": encoders.small_whisper_config(**LABELS),
    "whisper, all layers": encoders.small_whisper_config(use_weighted_layer_sum=True, num_mel_bins=128, **LABELS),
    "ast": transformers.ASTConfig(max_length=128, time_stride=16, **encoders.SMALL_AST | LABELS),
    "wav2vec2": transformers.Wav2Vec2Config(use_weighted_layer_sum=True, **WAVEFORM),
    "wavlm large": transformers.WavLMConfig(
        do_stable_layer_norm=True, feat_extract_norm="layer", conv_bias=True, **WAVEFORM
    ),
    "hubert": transformers.HubertConfig(**WAVEFORM),
}


def write_fine_tuned(folder, config):
    model = encoders.enliven(transformers.AutoModelForAudioClassification.from_config(config))
    extractor = transformers.Wav2Vec2FeatureExtractor()
    if config.model_type == "whisper":
        extractor = transformers.WhisperFeatureExtractor(config.num_mel_bins)
    elif hasattr(config, "time_stride"):
        extractor = transformers.ASTFeatureExtractor(max_length=config.max_length, mean=-6.8, std=5.5)
    for part in (model, extractor):
        part.save_pretrained(folder)
    return model, extractor


@pytest.mark.filterwarnings("ignore:At least one mel filter")
@pytest.mark.parametrize("name", FINE_TUNED)
def test_anyones_classifier_matches_its_pipeline(tmp_path, name):
    model, extractor = write_fine_tuned(tmp_path / "model", FINE_TUNED[name])
    bundle = earmark.load(export(str(tmp_path / "model"), settings=Settings(exact=True, checking_clips=CHECKING_CLIPS)))
    assert bundle.bundle.folder == earmark.load(tmp_path / "model").bundle.folder
    traced = b"traced_" in (bundle.bundle.folder / "cpu.onnx").read_bytes()
    assert traced == (name == "hubert")
    clip = repositories.lessons.sources()[0][0][:16_000]
    with torch.no_grad():
        expected = model(**extractor(clip, sampling_rate=16_000, return_tensors="pt")).logits.softmax(1)[0]
    result = bundle.classify((clip, 16_000))
    assert np.allclose([result[label] for label in LABELS["id2label"].values()], expected, atol=0.02)
    assert [event.label for event in bundle.label((clip, 16_000)).events] == [result.top(1)[0].label]


def test_a_checkpoint_with_gaps_is_refused(tmp_path):
    model, _ = write_fine_tuned(tmp_path, FINE_TUNED["wav2vec2"])
    model.save_pretrained(tmp_path, state_dict={k: v for k, v in model.state_dict().items() if "classifier" not in k})
    with pytest.raises(CheckpointError, match=r"lacks 2 .* classifier\.bias"):
        planned(tmp_path)
