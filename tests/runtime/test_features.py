"""The numpy front end against transformers', and the front-end graph against numpy's."""

import numpy as np
import pytest
import transformers

from earmark.audio import read_samples
from earmark.devices import open_session
from earmark.features import LogMel, log_mel
from earmark.network import run_graph
from earmark_export.front_end_graph import front_end_graph
from earmark_export.towers.ast import kaldi_front_end
from earmark_train.voice.spec import FRONT_END

WHISPER = LogMel(full_frames=3000)
KALDI = kaldi_front_end(128, 1024, -4.2677393, 4.5689974)
LENGTHS = [400, 401, 559, 560, 561, 16_079, 163_840]
# In the features' own units, in which sound spans about 2.
TOLERANCE = 1e-3


@pytest.fixture(scope="module")
def sound(sample):
    return np.tile(read_samples(sample)[9000:], 2)


def padded(features, frames):
    return np.pad(features, ((0, frames - len(features)), (0, 0)), "edge")


@pytest.mark.parametrize("length", [*LENGTHS, 479_500, 479_999, 480_000])
def test_whisper(sound, length):
    expected = transformers.WhisperFeatureExtractor()(sound[:length], sampling_rate=16_000).input_features[0].T
    assert np.abs(padded(log_mel(sound[:length], WHISPER), 3000) - expected).max() < TOLERANCE


@pytest.mark.filterwarnings("ignore:At least one mel filter")
@pytest.mark.parametrize("length", LENGTHS)
def test_kaldi(sound, length):
    expected = transformers.ASTFeatureExtractor()(sound[:length], sampling_rate=16_000).input_values[0]
    assert np.abs(padded(log_mel(sound[:length], KALDI), 1024) - expected).max() < TOLERANCE
    assert KALDI.pad_value == pytest.approx(0.46703237)


@pytest.mark.parametrize("spec", [WHISPER, KALDI, FRONT_END], ids=["whisper", "kaldi", "voice"])
def test_the_graph_matches_numpy(sound, spec):
    session = open_session(front_end_graph(spec).SerializeToString())
    for samples in [np.zeros(6400, np.float32), *(sound[:length] for length in LENGTHS)]:
        assert np.abs(run_graph(session, {"samples": samples})["features"] - log_mel(samples, spec)).max() < TOLERANCE


def test_voice_sets_its_own_gain_but_not_for_silence(sound):
    clip = sound[:32_000]
    assert np.abs(log_mel(clip, FRONT_END) - log_mel(clip / 100, FRONT_END)).max() < TOLERANCE
    assert log_mel(clip / 1e6, FRONT_END).max() < log_mel(clip, FRONT_END).max() - 1
