"""Choose a threshold on the validation split."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.features import Floats
from earmark_train.evaluation.intervals import f1_of
from earmark_train.evaluation.results import Doubles

CANDIDATES = np.arange(10, 96, 5) / 100
DEFAULT = 0.5


def best_threshold(f1: ArrayLike) -> float:
    """From the F1 at each candidate. Neighbours are averaged against lucky spikes, and a tie goes towards 0.5."""
    smooth = np.convolve(np.pad(np.nan_to_num(f1), 1, "edge"), np.ones(3) / 3, "valid")
    return float(CANDIDATES[np.argmax(smooth - 1e-3 * np.abs(CANDIDATES - DEFAULT))])


def clip_thresholds(scores: Floats, truth: NDArray[np.bool_]) -> tuple[float, ...]:
    """Both are [clips, labels]."""
    return tuple(map(best_threshold, _f1(scores > CANDIDATES[:, None, None], truth).T))


def two_sided_threshold(scores: Floats, truth: NDArray[np.bool_]) -> float:
    """By the mean F1 of yes and of no, for [clips, 1]. Where most are a yes, its own F1 hardly minds a false one."""
    said = scores > CANDIDATES[:, None, None]
    return best_threshold((_f1(said, truth) + _f1(~said, ~truth))[:, 0] / 2)


def _f1(said: NDArray[np.bool_], truth: NDArray[np.bool_]) -> Doubles:
    """From [candidates, clips, labels] to [candidates, labels]."""
    return np.nan_to_num(f1_of((said & truth).sum(axis=1), said.sum(axis=1), truth.sum(axis=0)))
