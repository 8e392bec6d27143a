"""Choose a threshold on the validation split."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.features import Floats

CANDIDATES = np.arange(10, 96, 5) / 100
DEFAULT = 0.5


def best_threshold(f1: ArrayLike) -> float:
    """From the F1 at each candidate. Neighbours are averaged against lucky spikes, and a tie goes towards 0.5."""
    smooth = np.convolve(np.pad(np.nan_to_num(f1), 1, "edge"), np.ones(3) / 3, "valid")
    return float(CANDIDATES[np.argmax(smooth - 1e-3 * np.abs(CANDIDATES - DEFAULT))])


def clip_thresholds(scores: Floats, truth: NDArray[np.bool_]) -> tuple[float, ...]:
    """Both are [clips, labels]."""
    said = scores > CANDIDATES[:, None, None]
    f1 = 2 * (said & truth).sum(axis=1) / np.maximum(said.sum(axis=1) + truth.sum(axis=0), 1)
    return tuple(map(best_threshold, f1.T))
