"""Clips with any number of labels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from earmark import Classification
from earmark_train.evaluation.coverage import commonest
from earmark_train.evaluation.intervals import Resampler, f1_of
from earmark_train.evaluation.ranking import add_ranking, score_matrix
from earmark_train.evaluation.results import Evaluation, Figure, Mistake
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.tables.dataset import Dataset
from earmark_train.tables.names import key_of

DEFAULT_THRESHOLD = 0.5


def judge_tags(
    dataset: Dataset,
    predictions: list[Classification],
    vocabulary: Vocabulary,
    thresholds: Sequence[Mapping[str, float]],
) -> Evaluation:
    """`thresholds` are under each label's key: one set for all clips, or one for each."""
    resampler = Resampler([item.unit for item in dataset.items])
    result = Evaluation("tags", {"clips": len(predictions), "groups": resampler.count})
    # A class that only other rows have can still be named wrongly in these.
    labels = sorted(filter(vocabulary.has_word, {*dataset.classes, *dataset.also_marked}), key=key_of)
    for label in dataset.classes:
        if label not in labels:
            own = (each for item, each in zip(dataset.items, predictions, strict=True) if label in item.labels)
            result.not_measurable[label] = commonest(Counter(s.label for each in own for s in each.top(1)), 3)
    if not labels:
        return result
    truth = np.array([[label in item.labels for label in labels] for item in dataset.items])
    scores = score_matrix(predictions, labels)
    precision = add_ranking(result, labels, truth, scores, resampler)
    on = np.array([[each.get(key_of(label), DEFAULT_THRESHOLD) for label in labels] for each in thresholds])
    said = scores > on
    matched, found, expected = (each.sum(axis=1).astype(np.float64) for each in (said & truth, said, truth))
    result.figures["f1"] = Figure(resampler.f1(matched, found, expected))
    result.figures["precision"] = Figure(resampler.share(matched, found))
    result.figures["recall"] = Figure(resampler.share(matched, expected))
    result.outcomes["f1"] = f1_of(matched, found, expected)
    for column, label in enumerate(labels):
        true, flagged = truth[:, column], said[:, column]
        f1 = float(f1_of((true & flagged).sum(), flagged.sum(), true.sum()))
        result.classes.append({"class": label, "clips": int(true.sum()), "ap": precision.get(label, np.nan), "f1": f1})
        result.confusion[label] = dict(zip(labels, said[true].sum(axis=0).tolist(), strict=True))
    for row in np.flatnonzero((said != truth).any(axis=1)):
        item, own = dataset.items[row], np.nan_to_num(scores[row])
        heard = ", ".join(f"{labels[column]} {own[column]:.2f}" for column in np.flatnonzero(said[row]))
        weight = float(np.abs(own - truth[row]).max())
        result.mistakes.append(Mistake(item.path, ", ".join(item.labels) or "nothing", heard or "nothing", weight))
    return result
