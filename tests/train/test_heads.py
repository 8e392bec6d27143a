from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from earmark import Event
from earmark.scoring import activate
from earmark_train.heads import clip_recipes
from earmark_train.heads.fitting import seeded
from earmark_train.heads.locator import frame_targets
from earmark_train.heads.plan import Plan, make_plan
from earmark_train.heads.settings import Settings
from earmark_train.heads.splits import Round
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
