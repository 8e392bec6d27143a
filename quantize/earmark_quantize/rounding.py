"""Rounding to 8 bits, so that every processor computes the same sums."""

import numpy as np
from numpy.typing import NDArray

from earmark.features import Floats

# Without VNNI, x86 adds the products of rows 2k and 2k + 1 in 16 bits, and saturates.
# 255 * 128 fits, so no two such weights may add up to more. That costs a third of a bit, not a whole one.
LARGEST_PAIR = 128
SMALLEST_STEP = 1e-9
ZERO_POINTS = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128)
ROWS_AT_ONCE = 64


def round_weights(weights: Floats, root: Floats) -> tuple[NDArray[np.int8], Floats]:
    """[inputs, outputs] to integers, and a scale for each output.

    `root` is the Cholesky factor of the inputs' covariance. Each row takes up what it can of the errors of the rows
    that were rounded before it, as far as their inputs move together (GPTQ, arXiv 2210.17323).
    """
    pair_sums = np.abs(weights[0:-1:2] + weights[1::2]).max(axis=0, initial=0)
    # Rounding can add 1 to a pair.
    scale = np.maximum(np.abs(weights).max(axis=0) / 127, pair_sums / (LARGEST_PAIR - 1))
    scale = np.where(scale > 0, scale, 1).astype(np.float32)
    exact, shares = np.ascontiguousarray(weights / scale), np.ascontiguousarray((root / np.diag(root)).T)
    integers, errors = np.zeros_like(exact), np.zeros_like(exact)
    for end in range(len(exact), 0, -ROWS_AT_ONCE):
        start = max(end - ROWS_AT_ONCE, 0)
        wanted = exact[start:end] + shares[start:end, end:] @ errors[end:]
        for row in reversed(range(start, end)):
            partner = integers[row + 1] if row % 2 == 0 and row + 1 < len(exact) else 0
            nearest = np.rint(wanted[row - start] + shares[row, row + 1 : end] @ errors[row + 1 : end])
            integers[row] = nearest.clip(-LARGEST_PAIR - partner, LARGEST_PAIR - partner).clip(-127, 127)
            errors[row] = exact[row] - integers[row]
    return integers.astype(np.int8), scale


def round_activations(values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """What DynamicQuantizeMatMul makes of values in a tensor with these extremes."""
    step = np.maximum((np.maximum(highest, 0) - np.minimum(lowest, 0)) / 255, SMALLEST_STEP)
    rounded: Floats = np.rint(values / step) * step
    return rounded


def token_steps(tokens: Floats, zero: int) -> Floats:
    """The finest step for each token that leaves `zero` steps below 0. `rewrite` puts the same into the graph."""
    up, down = tokens.max(axis=-1, keepdims=True) / (255 - zero), tokens.min(axis=-1, keepdims=True) / -zero
    steps: Floats = np.maximum(np.maximum(up, down), SMALLEST_STEP)
    return steps


def best_zero(tokens: Floats) -> int:
    """After GELU there is little below 0, and few steps need to be spent on it."""
    ends = np.stack([tokens.min(axis=-1), tokens.max(axis=-1)], axis=-1)
    return min(ZERO_POINTS, key=lambda zero: float(np.log(token_steps(ends, zero)).mean()))
