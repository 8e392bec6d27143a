"""Round weights to 8 bits so that every processor computes the same sums."""

import numpy as np
from numpy.typing import NDArray

from earmark.features import Floats

# Without VNNI, x86 adds the products of rows 2k and 2k + 1 in 16 bits, and saturates.
# 255 * 128 fits, so no two such weights may add up to more. That costs a third of a bit, not a whole one.
LARGEST_PAIR = 128


def round_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """[inputs, outputs] to integers, and a scale for each output."""
    pair_sums = np.abs(weights[0:-1:2] + weights[1::2]).max(axis=0, initial=0)
    # Rounding can add 1 to a pair.
    scale = np.maximum(np.abs(weights).max(axis=0) / 127, pair_sums / (LARGEST_PAIR - 1))
    scale = np.where(scale > 0, scale, 1).astype(np.float32)
    return np.rint(weights / scale).astype(np.int8), scale
