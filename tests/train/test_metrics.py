from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from earmark import Classification, Event, Score, Timeline
from earmark_quantize.agreement import overlap_ratio
from earmark_train.evaluation.clips import judge_classes, judge_detections
from earmark_train.evaluation.events import judge_events
from earmark_train.evaluation.intervals import Resampler
from earmark_train.evaluation.matching import Overlaps
from earmark_train.evaluation.paired import System, compare
from earmark_train.evaluation.ranking import average_precision
from earmark_train.evaluation.scores import judge_scores
from earmark_train.evaluation.tags import judge_tags
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.tables.dataset import Dataset, Item

WORDS = Vocabulary({"Chuckle": "laughter", "cackle": "laughter", "cough": "coughs", "speech": "speech"})


def clips(labels, **traits):
    own = [{name: cells[index] for name, cells in traits.items()} for index in range(len(labels))]
    items = [Item(Path(f"{i}.wav"), tuple(label.split()), **own[i]) for i, label in enumerate(labels)]
    return Dataset(Path("clips"), items)


def events(*spans):
    return [Event(start, end, label, "", 0.9) for start, end, label in spans]


def timed(marks, found, seconds=3600, ious=(0.2, 0.5)):
    dataset = Dataset(Path("t"), [Item(Path("a"), tuple({mark[2] for mark in marks}), tuple(events(*marks)))], True)
    return judge_events(dataset, [Timeline(seconds, events(*found))], WORDS, ious, dataset.classes)


def values(result, name):
    figure = result.figures[name]
    return figure.strict.value, figure.family and figure.family.value


def test_strict_relaxed_and_wrong_burst_side_by_side():
    pairs = [
        ("chuckle", "Chuckle"), ("chuckle", "cackle"), ("chuckle", "cough"), ("cough", "speech"), ("cough", "cough"),
        ("laughter", "cackle"), ("whistle", "cough"), ("whistle", "cough"),
    ]  # fmt: skip
    said = [Classification(1, [Score(label, 0.9, "")]) for _, label in pairs]
    result = judge_classes(clips([label for label, _ in pairs]), said, WORDS)
    assert values(result, "accuracy") == (2 / 5, 4 / 6)
    assert values(result, "wrong_burst")[0] == 2 / 5
    assert values(result, "balanced_accuracy")[0] == pytest.approx((1 / 3 + 1 / 2) / 2)
    assert (result.not_measurable, result.family_only) == ({"whistle": "cough 2"}, ["laughter"])
    assert result.confusion["chuckle"] == {"chuckle": 1, "cackle": 1, "cough": 1}
    assert [mistake.path.stem for mistake in result.worst_mistakes] == ["2", "3", "1"]
    assert "map" not in result.figures


def test_a_clip_of_speech_is_judged_by_every_burst_in_it():
    found = [["speech", "cough"], ["speech", "cough", "cackle"], ["speech"], ["cackle"], ["cough"]]
    timelines = [Timeline(5, events(*((0, 1, label) for label in own))) for own in found]
    result = judge_detections(clips(["cough", "cough", "cough", "chuckle", ""]), timelines, WORDS)
    assert values(result, "heard") == (2 / 4, 3 / 4)
    assert values(result, "wrong_burst")[0] == 3 / 5


@pytest.mark.parametrize("seed", range(5))
def test_ranking_and_tags_agree_with_scikit_learn(seed):
    rng, labels = np.random.default_rng(seed), ["cackle", "Chuckle", "cough"]
    truth = rng.random((60, 3)) < 0.3
    scores = np.round(rng.random((60, 3)) * 0.7 + 0.3 * truth, 1)
    weights = rng.integers(0, 4, (5, 60)).astype(float)
    expected = [metrics.average_precision_score(truth[:, 0], scores[:, 0], sample_weight=each) for each in weights]
    assert average_precision(truth[:, 0], scores[:, 0], weights) == pytest.approx(expected)
    said = [Classification(1, [Score(*pair, "") for pair in zip(labels, row, strict=True)]) for row in scores]
    result = judge_tags(clips([" ".join(np.compress(row, labels)) for row in truth]), said, WORDS, [{}])
    assert values(result, "map")[0] == pytest.approx(metrics.average_precision_score(truth, scores))
    each = metrics.average_precision_score(truth, scores, average=None)
    assert [row["ap"] for row in result.classes] == pytest.approx(each)
    assert values(result, "f1")[0] == pytest.approx(metrics.f1_score(truth, scores > 0.5, average="micro"))


def test_a_tag_that_only_other_rows_have_can_still_be_given_wrongly():
    said = [Classification(1, [Score("cough", 0.9, ""), Score("cackle", score, "")]) for score in (0.9, 0.1)]
    result = judge_tags(replace(clips(["cough", "cough"]), also_marked=("cackle", "cough")), said, WORDS, [{}])
    assert (values(result, "precision")[0], values(result, "recall")[0]) == (2 / 3, 1)


def test_scores_agree_with_scipy():
    rng = np.random.default_rng(0)
    wanted = rng.integers(0, 11, 200).astype(float)
    found = wanted + rng.normal(0, 4, 200)
    figures = {name: f.strict for name, f in judge_scores(clips([""] * 200), wanted, found).figures.items()}
    assert figures["mae"].value == pytest.approx(metrics.mean_absolute_error(wanted, found))
    assert figures["spearman"].value == pytest.approx(stats.spearmanr(wanted, found).statistic)
    pearson = stats.pearsonr(wanted, found)
    assert figures["pearson"].value == pytest.approx(pearson.statistic)
    assert (figures["pearson"].low, figures["pearson"].high) == pytest.approx(pearson.confidence_interval(), abs=0.03)


def test_a_worked_case_of_events():
    marks = [(0, 1, "cough"), (10, 11, "cough"), (20, 22, "cackle"), (30, 31, "cackle"), (40, 41, "whistle")]
    found = [
        (0.1, 1, "cough"),  # IoU 0.9
        (10, 14, "cough"),  # IoU 0.25
        (20, 20.3, "cackle"),  # IoU 0.15: a hit, and no match
        (30, 31, "Chuckle"),  # of the right family
        (50, 51, "cough"),  # a false alarm
        (0, 60, "speech"),  # not marked in the references
    ]
    result = timed(marks, found, seconds=1800)
    assert values(result, "f1@0.2") == pytest.approx((2 * 2 / (4 + 4), 2 * 3 / (5 + 4)))
    assert values(result, "f1@0.5") == pytest.approx((2 * 1 / (4 + 4), 2 * 2 / (5 + 4)))
    assert values(result, "hit_rate") == (3 / 4, 1)
    assert values(result, "false_alarms_an_hour") == (2, 2)
    assert values(result, "wrong_burst")[0] == 1 / 4
    assert list(result.not_measurable) == ["whistle"]
    assert {(m.span, m.found) for m in result.mistakes} == {((50, 51), "cough 0.90"), ((30, 31), "missed")}


def test_a_burst_under_another_name_is_one_confusion():
    result = timed([(0, 1, "cough"), (5, 6, "cackle")], [(0, 1, "cackle"), (9, 10, "cough")])
    assert result.confusion == {"cackle": {"(nothing)": 1}, "cough": {"cackle": 1}, "(nothing)": {"cough": 1}}


def test_an_event_matches_once_and_at_exactly_the_ratio():
    assert values(timed([(0, 2, "cough")], [(0, 1, "cough"), (1, 2, "cough")]), "precision@0.5")[0] == 1 / 2
    assert values(timed([(0.1, 0.7, "cough")], [(0.4, 0.7, "cough")]), "f1@0.5")[0] == 1
    touching = timed([(0, 1, "cough")], [(1, 2, "cough")])
    assert (values(touching, "hit_rate")[0], values(touching, "false_alarms_an_hour")[0]) == (0, 1)


def test_nothing_counts_near_an_event_of_unknown_extent():
    result = timed([(5, 5, "cough"), (20, 21, "cough")], [(5.8, 7, "cough"), (6.2, 7, "cough"), (20, 21, "cough")])
    assert [values(result, name)[0] for name in ("recall@0.5", "precision@0.5", "false_alarms_an_hour")] == [1, 0.5, 1]


@pytest.mark.parametrize("seed", range(40))
def test_matching_finds_as_many_pairs_as_trying_every_order(seed):
    rng = np.random.default_rng(seed)
    found, marks = (events(*((s, s + rng.uniform(0.5, 3), "x") for s in rng.uniform(0, 5, 5))) for _ in range(2))
    fits = np.array([[overlap_ratio(a, b) >= 0.3 for b in marks] for a in found])
    most = max(fits[range(5), order].sum() for order in permutations(range(5)))
    assert (Overlaps(found, marks).matched(str.__eq__, 0.3) >= 0).sum() == most


def test_intervals_cover_the_truth_where_clips_come_in_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 10).astype(str)
    covered = {"grouped": 0, "alone": 0}
    for _ in range(60):
        right = (rng.random(400) < np.repeat(rng.beta(1.4, 0.6, 40), 10)).astype(float)
        grouped = Resampler(groups).share(right)
        low, high = stats.binomtest(int(right.sum()), 400).proportion_ci()
        covered["grouped"] += grouped.low < 0.7 < grouped.high
        covered["alone"] += low < 0.7 < high
    assert covered["grouped"] >= 54 > covered["alone"]


def test_no_mistakes_are_not_certainty():
    resampler = Resampler(list("abcdefghij"))
    assert resampler.share(np.ones(10)).low == pytest.approx(0.722, abs=1e-3)
    assert resampler.rate(np.zeros(10), np.full(10, 0.1)).high == pytest.approx(3.689, abs=1e-3)


@pytest.mark.parametrize(("right", "tries"), [(0, 1), (1, 1), (3, 7), (0, 40), (999, 1000)])
def test_one_groups_share_has_wilsons_interval(right, tries):
    share = Resampler(["a"]).share(np.array([right], float), [tries])
    assert (share.low, share.high) == pytest.approx(stats.binomtest(right, tries).proportion_ci(method="wilson"))


def test_a_perfect_ranking_of_a_few_clips_claims_no_interval():
    labels = ["cough", "cackle"] * 3
    said = [Classification(1, [Score(own, 0.9, ""), Score(labels[i - 1], 0.1, "")]) for i, own in enumerate(labels)]
    figures = judge_classes(clips(labels), said, WORDS).figures
    for estimate in (figures["map"].strict, figures["balanced_accuracy"].strict):
        assert estimate.value == 1 and np.isnan(estimate.low)


def test_the_studys_paired_statistics():
    """Its strict column: six classes of ten prompts and three samples, with one new hit in each of two classes."""
    dataset = clips(np.repeat(list("abcdef"), 30), prompt=np.tile(np.repeat(list("0123456789"), 3), 6))
    old, new = np.zeros(180), np.isin(np.arange(180), (30, 150)).astype(float)
    rows = compare(System("old", dataset), System("new", dataset), [{"strict": old}, {"strict": new}]).differences
    found = {row.label: (row.prompts, round(row.change, 3), round(row.t, 2)) for row in rows}
    assert (found["a"], found["b"], found["pooled"]) == ((10, 0, 0), (10, 0.033, 1.0), (60, 0.011, 1.43))
