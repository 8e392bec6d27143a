"""Rotate neighbouring channels into each other, so that a few loud ones no longer set the step for all.

The weights that follow undo the rotation (QuaRot, arXiv 2404.00456).
"""

import math
from functools import cache

import numpy as np

from earmark.features import Floats
from earmark_quantize.graph import Value

MIXED_CHANNELS = 32


def mix(values: Floats) -> Floats:
    """Along the last axis."""
    turn = rotation(values.shape[-1])
    return (values.reshape(-1, len(turn)) @ turn).reshape(values.shape)


def mix_in_graph(values: Value, channels: int, undo: bool = False) -> Value:
    turn = rotation(channels)
    return values.graph.Reshape(values.reshape(-1, len(turn)) @ (turn.T if undo else turn), values.graph.Shape(values))


@cache
def rotation(channels: int) -> Floats:
    """A Hadamard matrix with random signs."""
    matrix = np.ones((1, 1))
    while len(matrix) < math.gcd(channels, MIXED_CHANNELS):
        matrix = np.kron([[1, 1], [1, -1]], matrix) / 2**0.5
    return np.asarray(matrix * np.random.default_rng(0).choice([-1, 1], (len(matrix), 1)), np.float32)
