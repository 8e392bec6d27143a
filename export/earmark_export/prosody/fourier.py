"""The Fourier transform of real columns as two small products: a tenth of the time of onnxruntime's DFT."""

import numpy as np
from numpy.typing import NDArray

from earmark_quantize.graph import Graph, Value

RADIX = 64
GROUPS = RADIX // 2 + 1  # the other groups of a real signal are these, conjugated


class Fourier:
    """One Cooley-Tukey step, for a `size` that is a multiple of RADIX.

    A spectrum is packed as [GROUPS, real and imaginary, size / RADIX, columns], with bin `group + RADIX * row` at
    [group, :, row]. Only `unpack` and `pack` pay for putting bins in order.
    """

    def __init__(self, graph: Graph, size: int) -> None:
        self._graph, self._size, self._rows = graph, size, size // RADIX
        bins = np.arange(GROUPS)[:, None] + RADIX * np.arange(self._rows)
        self._bins = np.minimum(bins, size - bins)
        angles = 2 * np.pi / RADIX * np.outer(np.arange(GROUPS), np.arange(RADIX))
        self._coarse = np.stack([np.cos(angles), -np.sin(angles)], axis=1)
        self._fine = self._twiddled_transforms(bins)

    def forward(self, columns: Value) -> Value:
        """[size, columns] to a packed spectrum."""
        groups = self._graph.MatMul(self._coarse.reshape(-1, RADIX), columns.reshape(RADIX, -1))
        return (self._fine @ groups.reshape(GROUPS, 2 * self._rows, -1)).reshape(GROUPS, 2, self._rows, -1)

    def inverse(self, spectrum: Value) -> Value:
        """A packed spectrum to [size, columns]."""
        return self._invert(self._fine, spectrum.reshape(GROUPS, 2 * self._rows, -1), self._size)

    def power(self, spectrum: Value) -> Value:
        """[GROUPS, size / RADIX, columns], still packed."""
        return self._graph.ReduceSum(spectrum * spectrum, [1], keepdims=0)

    def autocorrelation(self, columns: Value, lags: int) -> Value:
        """[size, columns] to [lags, columns]; circular."""
        return self._invert(self._fine.slice(1, 0, self._rows), self.power(self.forward(columns)), lags)

    def unpack(self, power: Value) -> Value:
        """Packed real values to [size / 2 + 1, columns]."""
        _, places = np.unique(self._bins, return_index=True)
        return self._graph.Gather(power.reshape(self._bins.size, -1), places)

    def pack(self, gains: Value) -> Value:
        """[size / 2 + 1, columns] to a factor for a packed spectrum."""
        return self._graph.Gather(gains, self._bins[:, None])

    def _invert(self, fine: Value, spectrum: Value, length: int) -> Value:
        groups = fine.transpose(0, 2, 1) @ spectrum
        copies = np.r_[1, np.full(GROUPS - 2, 2), 1][:, None, None]
        blocks = -(-length // self._rows)
        coarse = (self._coarse * copies / self._size).reshape(-1, RADIX).T[:blocks]
        columns = self._graph.MatMul(coarse, groups.reshape(2 * GROUPS, -1)).reshape(blocks * self._rows, -1)
        return columns if length == blocks * self._rows else columns.slice(0, 0, length)

    def _twiddled_transforms(self, bins: NDArray[np.int64]) -> Value:
        """A complex matrix for each group, in real form. It is looked up when the graph loads, to keep files small."""
        graph = self._graph
        turns = graph.Mod(graph.Mul(bins[..., None], np.arange(self._rows)), self._size)
        angles = 2 * np.pi / self._size * np.arange(self._size)
        cos, sin = graph.Gather(np.cos(angles), turns), graph.Gather(np.sin(angles), turns)
        return graph.Concat(graph.Concat(cos, sin, axis=2), graph.Concat(graph.Neg(sin), cos, axis=2), axis=1)
