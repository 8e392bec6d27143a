from types import SimpleNamespace

import numpy as np
import pytest
from torch import no_grad
from transformers.models.whisper.modeling_whisper import WhisperEncoder

import earmark
from earmark.bundle import read_manifest
from earmark.manifest import Manifest
from earmark_export import selection
from earmark_export.blueprint import Blueprint, Shortcut
from earmark_export.bundling import make_bundle
from earmark_export.checkpoints import tensors_of
from earmark_export.collapse import Collapser
from earmark_export.sounds import Sounds
from earmark_export.towers.whisper import PooledWhisper, Whisper
from earmark_quantize.judge import Graphs
from earmark_quantize.recipes import INT8, LEAN, MIXED
from tests.stand_ins import encoders


@no_grad()
def write_bundle(folder):
    """A head without queries weighs all keys alike, and loses nothing by pooling. Half of the units are idle."""
    config = encoders.small_whisper_config(encoder_layers=1, encoder_ffn_dim=512, encoder_attention_heads=2)
    encoder = encoders.enliven(WhisperEncoder(config))
    (layer,) = encoder.layers
    layer.self_attn.q_proj.weight.zero_()
    layer.fc1.weight[::2] *= 1e-3
    whisper = Whisper.read(tensors_of(encoder), heads=2)
    manifest = Manifest("toy", (), whisper.front_end, whisper.windowing, ())
    make_bundle(
        Blueprint(Graphs(manifest, PooledWhisper(whisper).graph())), Sounds.packaged(), folder, checking_clips=8
    )


@pytest.mark.parametrize(
    ("changes", "shortened"),
    [({}, "+thin+keys60"), ({"KEPT_KEY_SHARES": ()}, "+thin"), ({"LONG_BARS": {"centred_cosine": 1.0}}, "")],
)
def test_long_windows_lose_the_units_and_keys_that_the_judge_can_spare(
    tmp_path, sample, monkeypatch, changes, shortened
):
    for name, value in changes.items():
        monkeypatch.setattr(selection, name, value)
    write_bundle(tmp_path)
    quick, exact = (earmark.load(tmp_path, exact=flag) for flag in (False, True))
    recipes = [model.network.encoder_for(480_000).recipe for model in (quick, exact)]
    assert recipes[0] == recipes[1] + shortened
    assert quick.network.encoder_for(480_000).fidelity["centred_cosine"] >= 0.995
    distance = np.linalg.norm(quick.embed(sample) - exact.embed(sample)) / np.linalg.norm(exact.embed(sample))
    assert distance < 0.02 and (distance > 0) == bool(shortened)


@pytest.mark.parametrize(("framewise", "recipe"), [(False, LEAN), (True, INT8)])
def test_only_a_model_that_scores_frames_rounds_more_finely_to_make_room(framewise, recipe):
    chooser = SimpleNamespace(framewise=framewise, has_idle_units=True, blueprint=SimpleNamespace(merged=None))
    assert {build.recipe for build in selection.Selection._quicker_builds(chooser, selection.Build(LEAN))} == {recipe}


def test_a_recipe_with_float_inputs_keeps_its_units(tmp_path, monkeypatch):
    monkeypatch.setattr(selection.Selection, "_cpu_builds", lambda _: [selection.Build(MIXED)])
    write_bundle(tmp_path)
    assert [encoder.recipe for encoder in read_manifest(tmp_path).encoders if encoder.approximate] == [
        "int8-mixed+attention+keys60"
    ]


@pytest.mark.parametrize(
    ("worth_more_clips", "tries"), [(False, [(8, 4), (16, 4)]), (True, [(8, 4), (8, 28), (16, 28)])]
)
def test_a_shortcut_that_falls_short_learns_from_more_clips_before_it_takes_more_tokens(
    monkeypatch, worth_more_clips, tries
):
    encoder = encoders.enliven(WhisperEncoder(encoders.small_whisper_config(encoder_layers=1)))
    whisper, fitted, fit = Whisper.read(tensors_of(encoder)), [], Collapser.fit

    def watched(collapser, count, prepare):
        assert len(collapser.pooled) == len(collapser.features)
        fitted.append((count, len({features.tobytes() for features in collapser.features})))
        return fit(collapser, count, prepare)

    monkeypatch.setattr(Collapser, "fit", watched)
    monkeypatch.setitem(selection.SHORTCUT_BARS, "centred_cosine", 1.0)
    tower = PooledWhisper(whisper)
    graphs = Graphs(Manifest("toy", (), whisper.front_end, whisper.windowing, ()), tower.graph())
    blueprint = Blueprint(graphs, shortcuts=(Shortcut(tower, 16_000, (8, 16), worth_more_clips),))
    assert not list(selection.Selection(blueprint, Sounds.packaged(), 4).shortcut_encoders())
    assert fitted == tries
