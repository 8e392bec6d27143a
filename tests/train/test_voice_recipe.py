import numpy as np
import pytest

from earmark_train.activity import sound_spans
from earmark_train.singing import sing
from earmark_train.voice.corpus import read_corpus
from earmark_train.voice.scenes import SceneMaker
from earmark_train.voice.spec import BURSTS, LABELS
from tests.stand_ins import lessons


def test_targets_come_from_where_the_sound_is():
    rng = np.random.default_rng(0)
    clip = rng.normal(0, 1e-3, 80_000).astype(np.float32)
    for start, end in ((16_000, 20_000), (22_000, 26_000), (56_000, 60_000)):
        clip[start:end] = rng.normal(0, 0.2, end - start)
    assert np.allclose(sound_spans(clip), [[16_000, 26_000], [56_000, 60_000]], atol=320)


def test_singing_is_slower_than_the_speech_and_seeded():
    speech = lessons.sources()[0][0][:32_000]
    first, second = (sing(speech, np.random.default_rng(0)) for _ in range(2))
    assert np.array_equal(first, second) and np.isfinite(first).all()
    assert len(first) > 1.2 * len(speech)


@pytest.fixture(scope="module")
def splits(shared):
    return {split: read_corpus(shared / "audio", split) for split in ("train", "validation", "test")}


def test_what_is_measured_on_is_kept_out_of_training(splits):
    train, validation, test = ({clip.group for clip in clips} for clips in splits.values())
    assert not (train & validation or train & test or validation & test)
    assert not any(group.startswith("vocal-misc:scratch:") for group in train | validation)
    assert sum((clip.source, clip.label) == ("dcase2016", "laugh") for clip in splits["test"]) == 20
    assert {clip.label for clip in splits["train"] if clip.kind == "burst"} == set(BURSTS)


def test_scenes_are_seeded_and_their_targets_lie_on_sound(splits):
    maker = SceneMaker(splits["validation"], songs=1)
    scenes = [maker.make(48_000, np.random.default_rng(seed)) for seed in [0, *range(30)]]
    assert np.array_equal(scenes[0].samples, scenes[1].samples)
    targets = np.concatenate([scene.frame_targets() for scene in scenes])
    levels = np.concatenate([(s.samples / np.abs(s.samples).max()).reshape(75, -1).std(axis=1) for s in scenes])
    heard = targets[:, LABELS.index("speech")] + targets[:, 2:].sum(axis=1) > 0.9
    assert np.median(levels[heard]) > 2 * np.median(levels[targets.sum(axis=1) == 0])
