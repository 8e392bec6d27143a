from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark import Classification, Event, Score
from earmark.scoring import activate
from earmark_train.heads import clip_recipes, training
from earmark_train.heads.embeddings import Piece
from earmark_train.heads.fitting import seeded
from earmark_train.heads.laughter import window_target
from earmark_train.heads.locator import frame_targets
from earmark_train.heads.plan import Plan, make_plan
from earmark_train.heads.settings import Settings
from earmark_train.heads.splits import Round
from earmark_train.heads.thresholds import two_sided_threshold
from earmark_train.heads.trained import Trained
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.reading import read_dataset
from tests.train import toys


@pytest.mark.parametrize("recipe", [clip_recipes.single_label, clip_recipes.multi_label])
def test_a_rare_class_weighs_as_much_as_a_common_one(recipe):
    """All clips sound the same, so the scores are the prior that was learnt."""
    dataset = Dataset(Path(), [Item(Path(), ("rare" if index < 8 else "common",)) for index in range(64)])
    split = Round(list(range(64)), [], [])
    plan = Plan(dataset, Settings(), "single-label", [split], split)
    lesson = SimpleNamespace(plan=plan, embeddings=np.ones((64, 4), np.float32), families=tuple)
    with seeded(0):
        trained = recipe(lesson, split)
    logits = trained.run_heads({"embedding": lesson.embeddings[0]})[trained.head.name]
    assert activate(logits, trained.head) == pytest.approx([0.5, 0.5], abs=0.05)


def test_groups_and_copies_stay_on_one_side(tmp_path):
    rows = [
        [toys.write(tmp_path / f"{kind}{index}.{form}", toys.sound(kind, index, 0.3) * level), kind, group]
        for kind in toys.KINDS
        for index in range(10)
        for form, level, group in (("wav", 1, f"speaker{index}"), ("flac", 0.5, ""))
    ]
    plan = make_plan(read_dataset(toys.table(tmp_path / "t.csv", "path,label,group", rows)), Settings("multi-label"))
    speakers = [{plan.dataset.items[i].path.stem[-1] for i in part} for part in vars(plan.shipped).values()]
    assert list(map(len, speakers)) == [7, 1, 2]


def test_frame_targets_are_the_share_that_is_covered():
    marks = Event(0.25, 1.5, "a", "", 1), Event(2.5, 2.5, "b", "", 1), Event(3, 9, "b", "", 1)
    targets = frame_targets(marks, ("a", "b"), 4.5, 1.0)
    assert np.array_equal(targets.T, [[0.75, 0.5, 0, 0, 0], [0, np.nan, np.nan, 1, 1]], equal_nan=True)


def test_no_window_near_a_laugh_of_unknown_extent_is_learnt_from():
    marks = Event(5.5, 5.5, "laugh", "", 1), Event(19.8, 21, "laugh", "", 1)
    targets = [window_target(marks, Piece(start, 5, 0, 1), 1) for start in range(0, 25, 5)]
    assert np.array_equal(targets, [np.nan, np.nan, 0, np.nan, 1], equal_nan=True)


def test_a_threshold_minds_false_alarms_where_most_windows_are_laughs():
    """The classes overlap and mirror each other about 0.5. The F1 of laughs alone is best near 0.25."""
    rng, truth = np.random.default_rng(0), np.arange(30_000)[:, None] % 3 > 0
    scores = rng.normal(np.where(truth, 0.6, 0.4), 0.2)
    said = scores > two_sided_threshold(scores, truth)
    assert said[~truth].mean() < 0.5 and said[truth].mean() > 0.7


def test_each_fold_is_judged_at_its_own_thresholds(tmp_path, monkeypatch):
    """Another fold's were tuned on this one's clips. Here each head is right at its own, and wrong at the other's."""
    rows = [
        [toys.write(tmp_path / f"{index}.wav", toys.sound("hiss", index, 0.2)), "a" * (index % 2), index // 4]
        for index in range(8)
    ]
    plan = make_plan(
        read_dataset(toys.table(tmp_path / "t.csv", "path,label,fold", rows)), Settings("multi-label", epochs=1)
    )
    answers = iter([0.1, 0.3, 0.1, 0.3, 0.7, 0.9, 0.7, 0.9])
    thresholds, recipe = iter([0.2, 0.8, 0.5]), training.RECIPES["multi-label"]
    tuned = replace(recipe, learn=lambda *given: recipe.learn(*given).with_thresholds((next(thresholds),)))
    monkeypatch.setitem(training.RECIPES, "multi-label", tuned)
    monkeypatch.setattr(Trained, "classify", lambda *_: Classification(1, [Score("a", next(answers), "")]))
    assert training.train(plan, earmark.load(threads=1), tmp_path / "m").figures["f1"].strict.value == 1
