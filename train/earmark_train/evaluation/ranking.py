"""Precision against recall, and mean average precision."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from earmark import Classification
from earmark_train.evaluation.intervals import Resampler, mean_of_known
from earmark_train.evaluation.results import Curve, Doubles, Evaluation, Figure
from earmark_train.tables.names import key_of


def score_matrix(predictions: list[Classification], labels: list[str]) -> Doubles:
    """[clips, labels], with NaN where a prediction leaves a label out."""
    keys = [key_of(label) for label in labels]
    rows = ({key_of(score.label): score.score for score in each.scores} for each in predictions)
    return np.array([[row.get(key, np.nan) for key in keys] for row in rows], np.float64)


def add_ranking(
    result: Evaluation, labels: list[str], truth: NDArray[np.bool_], scores: Doubles, resampler: Resampler
) -> dict[str, float]:
    """Add mAP and the curves, and return each label's average precision."""
    if np.isnan(scores).any():
        result.notes.append("no mAP, as that needs every label's score for every clip; `classify --top K` keeps K")
        return {}
    # With no clip against it, any ranking is perfect.
    columns = [column for column in range(len(labels)) if not truth[:, column].all()]
    for column in columns:
        precision, recall, _ = precision_recall_curve(truth[:, column], scores[:, column])
        result.curves.append(Curve(labels[column], recall, precision))
    if columns:
        result.figures["map"] = Figure(
            resampler.estimate(
                lambda weights: mean_of_known([average_precision(truth[:, c], scores[:, c], weights) for c in columns]),
                width=4 * len(columns),
            )
        )
    return {labels[c]: float(average_precision_score(truth[:, c], scores[:, c])) for c in columns}


def average_precision(truth: NDArray[np.bool_], scores: Doubles, weights: Doubles) -> Doubles:
    """scikit-learn's, for each row of `weights` at once."""
    order = np.argsort(-scores, kind="stable")
    ranked, true = -scores[order], np.flatnonzero(truth[order])
    # Equal scores share the precision at the last of them.
    ends = np.searchsorted(ranked, ranked[true], "right") - 1
    own = weights[:, order[true]]
    right = own.cumsum(axis=1)[:, np.searchsorted(true, ends, "right") - 1]
    precision = right / np.maximum(weights[:, order].cumsum(axis=1)[:, ends], 1e-12)
    result: Doubles = (own * precision).sum(axis=1) / own.sum(axis=1)
    return result
