"""Rounding to 8 bits, so that every processor computes the same sums."""

import numpy as np
from numpy.typing import NDArray

from earmark.features import Floats

# Without VNNI, x86 adds the products of rows 2k and 2k + 1 in 16 bits, and saturates.
# 255 * 128 fits, so no two such weights may add up to more. That costs a third of a bit, not a whole one.
LARGEST_PAIR = 128
# GELU's output is never below -0.17.
GELU_FLOOR = 0.2
SMALLEST_PEAK = 1e-6


def round_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """[inputs, outputs] to integers, and a scale for each output."""
    pair_sums = np.abs(weights[0:-1:2] + weights[1::2]).max(axis=0, initial=0)
    # Rounding can add 1 to a pair.
    scale = np.maximum(np.abs(weights).max(axis=0) / 127, pair_sums / (LARGEST_PAIR - 1))
    scale = np.where(scale > 0, scale, 1).astype(np.float32)
    return np.rint(weights / scale).astype(np.int8), scale


def round_activations(values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """What DynamicQuantizeMatMul makes of values in a tensor with these extremes."""
    step = np.maximum(np.maximum(highest, 0) - np.minimum(lowest, 0), SMALLEST_PEAK) / 255
    rounded: Floats = np.rint(values / step) * step
    return rounded


def token_peaks(tokens: Floats, signed: bool) -> Floats:
    """What each token is divided by. `rewrite` puts the same into the graph."""
    sizes = np.abs(tokens) if signed else tokens
    peaks: Floats = np.maximum(sizes.max(axis=-1, keepdims=True), SMALLEST_PEAK if signed else GELU_FLOOR)
    return peaks
