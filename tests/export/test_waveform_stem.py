"""The quicker ways to run WavLM's convolutions."""

import numpy as np
import pytest
import transformers

from earmark.audio import read_samples
from earmark.devices import open_session
from earmark_export.checkpoints import tensors_of
from earmark_export.layers import Convolution
from earmark_export.long_convolution import convolve_by_spectra
from earmark_export.towers.wavlm import WavLM
from earmark_quantize.graph import Graph
from tests.stand_ins import encoders


def run(build, values):
    graph = Graph()
    graph.output("result", build(graph.input("values", [None] * values.ndim)), None)
    return open_session(graph.model().SerializeToString()).run(None, {"values": values})[0]


def tower(**changes):
    config = transformers.WavLMConfig(**encoders.SMALL_WAVEFORM | changes)
    return WavLM(tensors_of(encoders.enliven(transformers.WavLMModel(config))), config, standardise=True)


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
def test_the_stem_as_products_gives_the_convolutions_sums(sample, conv_bias):
    stem, clips = tower(conv_bias=conv_bias).stem, read_samples(sample)[:32_000].reshape(2, -1)
    assert distance(run(lambda x: stem(x, True), clips), run(lambda x: stem(x, False), clips)) < 1e-4
