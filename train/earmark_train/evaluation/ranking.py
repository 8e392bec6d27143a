"""Precision against recall, and mean average precision."""

import numpy as np
from numpy.typing import NDArray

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
    # A ranking says something only with clips both for and against.
    columns = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    curves = [Curve(labels[c], truth[:, c], scores[:, c], int(truth[:, c].sum())) for c in columns]

    def precisions(weights: Doubles) -> list[Doubles]:
        return [average_precision(curve.right, curve.scores, weights) for curve in curves]

    if curves:
        result.curves += curves
        result.figures["map"] = Figure(resampler.estimate(lambda w: mean_of_known(precisions(w)), 4 * len(curves)))
    return {curve.label: float(ap[0]) for curve, ap in zip(curves, precisions(np.ones((1, len(truth)))), strict=True)}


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
