"""A number for each clip: mean absolute error and correlation."""

import numpy as np

from earmark_train.evaluation.intervals import Resampler
from earmark_train.evaluation.results import Doubles, Evaluation, Figure, Mistake
from earmark_train.tables.dataset import Dataset


def judge_scores(dataset: Dataset, expected: Doubles | None, found: Doubles) -> Evaluation:
    """Without references, the model is the judge: its mean score is the figure."""
    resampler = Resampler([item.unit for item in dataset.items])
    result = Evaluation("score", {"clips": len(found), "groups": resampler.count})
    if expected is None:
        result.figures["mean_score"], result.outcomes["score"] = Figure(resampler.mean(found)), found
        return result
    from scipy.stats import rankdata  # Slow to import, and most evaluations have no score.

    errors = result.outcomes["mae"] = np.abs(found - expected)
    result.figures = {
        "mae": Figure(resampler.mean(errors)),
        # The least that any fixed guess gives: a model has learnt something only as far as it is below this.
        "mae_of_a_constant": Figure(resampler.mean(np.abs(expected - np.median(expected)))),
        "pearson": Figure(resampler.correlation(found, expected)),
        "spearman": Figure(resampler.correlation(rankdata(found), rankdata(expected))),
    }
    rows = zip(dataset.items, expected, found, errors.tolist(), strict=True)
    result.mistakes = [Mistake(item.path, f"{want:g}", f"{got:.2f}", error) for item, want, got, error in rows if error]
    return result
