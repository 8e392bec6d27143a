"""The quicker ways to run WavLM's convolutions."""

import numpy as np
import pytest
import transformers
from torch import no_grad

import earmark
from earmark.audio import read_samples
from earmark.devices import open_session
from earmark.features import Waveform
from earmark.manifest import Manifest, Windowing
from earmark_export import selection
from earmark_export.blueprint import Blueprint
from earmark_export.bundling import make_bundle
from earmark_export.checkpoints import tensors_of
from earmark_export.layers import Convolution
from earmark_export.long_convolution import convolve_by_spectra
from earmark_export.narrowing import narrowings
from earmark_export.sounds import Sounds, draw_clips
from earmark_export.towers.waveform_stem import Narrowing
from earmark_export.towers.wavlm import WavLM
from earmark_quantize.graph import Graph
from earmark_quantize.judge import Graphs
from tests.stand_ins import encoders

CHANNELS = 64


def run(build, values):
    graph = Graph()
    graph.output("result", build(graph.input("values", [None] * values.ndim)), None)
    return open_session(graph.model().SerializeToString()).run(None, {"values": values})[0]


@no_grad()
def tower(distinct=CHANNELS, **changes):
    """Only so many of the first layer's channels differ from each other."""
    config = transformers.WavLMConfig(**encoders.SMALL_WAVEFORM | {"conv_dim": (CHANNELS,) * 7} | changes)
    model = encoders.enliven(transformers.WavLMModel(config))
    for weight in model.feature_extractor.conv_layers[0].parameters():
        weight.copy_(weight[np.arange(CHANNELS) % distinct])
    return WavLM(tensors_of(model), config, standardise=True)


def distance(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize(("width", "groups"), [(128, 4), (16, 1), (7, 2)])
@pytest.mark.parametrize("length", [1, 64, 65, 66, 249])
def test_spectra_give_the_convolutions_sums(width, groups, length):
    rng = np.random.default_rng(0)
    weight, bias = rng.standard_normal((12, 8 // groups, width), np.float32), rng.standard_normal(12, np.float32)
    convolution = Convolution(weight, bias, padding=(width // 2, (width - 1) // 2), groups=groups)
    values = rng.standard_normal((3, length, 8), np.float32)
    found = run(lambda tokens: convolve_by_spectra(convolution, tokens), values)
    np.testing.assert_allclose(found, run(convolution, values), atol=2e-4)


@pytest.mark.parametrize("conv_bias", [False, True])
def test_all_bends_and_the_straight_part_make_the_whole_stem(sample, conv_bias):
    stem, clips = tower(conv_bias=conv_bias).stem, read_samples(sample)[:32_000].reshape(2, -1)
    whole = Narrowing(np.arange(CHANNELS), stem.convolutions[1].weight.transpose(2, 1, 0).reshape(-1, CHANNELS))
    assert distance(run(lambda x: stem(x, True, whole), clips), run(lambda x: stem(x, False), clips)) < 1e-4


def test_silence_has_no_bends():
    stem = tower().stem
    bends = run(lambda x: stem.straight_and_bends(x, np.arange(CHANNELS))[1], np.zeros((1, 400), np.float32))
    assert np.abs(bends).max() < 1e-6


def test_one_of_each_kind_of_channel_stands_in_for_its_copies(sample):
    stem, clip = tower(distinct=CHANNELS // 4).stem, read_samples(sample)[None, :32_000]
    narrowest = next(narrowings(stem, draw_clips(Sounds.packaged().fitting, 8, 16_000)))
    assert sorted(narrowest.channels % (CHANNELS // 4)) == list(range(CHANNELS // 4))
    assert distance(run(lambda x: stem(x, True, narrowest), clip), run(lambda x: stem(x, False), clip)) < 0.01


@pytest.mark.parametrize(
    ("changes", "bar", "ending"),
    [
        ({"distinct": CHANNELS // 4}, 0.98, "+narrow16"),
        ({"distinct": CHANNELS // 4}, 1.0, ""),
        ({"distinct": CHANNELS // 4, "feat_extract_norm": "layer"}, 0.98, ""),
        # Its narrowest stem passes the bar of a shortcut, but loses too much on its own.
        ({"distinct": CHANNELS // 2}, 0.98, "+narrow32"),
    ],
)
def test_the_stem_is_narrowed_where_the_judge_passes_it(tmp_path, monkeypatch, changes, bar, ending):
    monkeypatch.setitem(selection.SHORTCUT_BARS, "centred_cosine", bar)
    wavlm = tower(**changes)
    graphs = Graphs(Manifest("toy", (), Waveform(), Windowing(16_000, 16_000), ()), wavlm.graph())
    blueprint = Blueprint(graphs, lambda: wavlm.graph(True), narrowed=wavlm.narrowed)
    make_bundle(blueprint, Sounds.packaged(), tmp_path, checking_clips=8)
    quick, exact = (earmark.load(tmp_path, exact=flag).network.encoder_for(16_000).recipe for flag in (False, True))
    assert quick == exact + ending
