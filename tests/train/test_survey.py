import numpy as np
import pytest
from scipy.signal import resample_poly

from earmark.audio import read_samples
from earmark_train.errors import DataError
from earmark_train.survey import copies, survey
from tests.train import toys


def test_copies_are_found_in_any_format_and_at_any_level(sample, tmp_path):
    whole = read_samples(sample)
    clips = [whole[start : start + 32_000] for start in range(8_000, 240_000, 16_000)]
    paths = [toys.write(tmp_path / f"{index}.wav", clip) for index, clip in enumerate(clips)]
    paths += [
        toys.write(tmp_path / "quiet.flac", clips[0] * 0.1),
        toys.write(tmp_path / "lossy.mp3", clips[1]),
        toys.write(tmp_path / "stereo.ogg", np.tile(resample_poly(clips[2], 3, 1)[:, None], 2), 48_000),
    ]
    for _ in ("decoded", "cached"):
        found = {frozenset(paths[index].stem for index in pair) for pair in copies(survey(paths))}
        assert found == {frozenset(pair) for pair in (("0", "quiet"), ("1", "lossy"), ("2", "stereo"))}


def test_every_bad_file_is_named_at_once(tmp_path):
    (tmp_path / "text.wav").write_text("not sound")
    empty = toys.write(tmp_path / "empty.wav", np.zeros(0))
    cut = toys.write(tmp_path / "cut.wav", toys.sound("hiss", 0))
    cut.write_bytes(cut.read_bytes()[:9000])
    with pytest.raises(DataError, match=r"text\.wav.*empty\.wav.*cut\.wav"):
        survey([tmp_path / "text.wav", empty, cut])


def test_a_recorders_offset_does_not_make_quiet_clips_copies(tmp_path):
    paths = [toys.write(tmp_path / f"{seed}.wav", toys.sound("hiss", seed) / 10 + 0.03) for seed in range(3)]
    paths.append(toys.write(tmp_path / "centred.wav", toys.sound("hiss", 1) / 10))
    assert list(copies(survey(paths))) == [(1, 3)]
