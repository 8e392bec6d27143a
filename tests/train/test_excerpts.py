import numpy as np

from earmark.audio import Recording
from earmark.review.media import RATE
from earmark_train.evaluation import excerpts
from earmark_train.evaluation.results import Mistake
from tests.train import toys


def test_all_excerpts_of_a_recording_come_from_one_decoding(tmp_path, monkeypatch):
    whole, opened = np.random.default_rng(0).integers(-9999, 9999, 40 * RATE) / 32_768, []
    path = toys.write(tmp_path / "long.wav", whole, RATE)
    monkeypatch.setattr(excerpts, "Recording", lambda path, rate: opened.append(path) or Recording(path, rate))
    stretches = {(30, 31): (29, 32), (0.5, 1): (0, 2), (20, 39): (19, 34), (39, 40): (38, 40), None: (0, 15)}
    mistakes = [Mistake(path, "", "", 0, span) for span in stretches]
    *found, absent = excerpts.excerpts([*mistakes, Mistake(tmp_path / "gone.wav", "", "", 0)])
    for samples, (start, end) in zip(found, stretches.values(), strict=True):
        np.testing.assert_allclose(samples, whole[start * RATE : end * RATE], atol=1e-4)
    assert (opened.count(path), len(absent)) == (1, 0)
