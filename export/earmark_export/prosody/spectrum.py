"""What comes from the short-time spectrum: its shape, and its harmonic and percussive parts."""

from typing import Literal

import numpy as np

from earmark_export.prosody.fourier import Fourier
from earmark_export.prosody.framing import HANN, overlap_add
from earmark_export.prosody.median import running_median
from earmark_export.prosody.variants import FRAME, TINY
from earmark_quantize.graph import Value

BINS = FRAME // 2 + 1
POWER_FLOOR = 1e-10


class Spectrum:
    def __init__(self, frames: Value, levels: Value) -> None:
        """`levels` has each frame's mean absolute sample."""
        self._graph = frames.graph
        self._fourier = Fourier(self._graph, FRAME)
        # Codecs decode silence as samples near 1e-34, which have a centroid, but whose squares are zero in float32.
        self._levels = self._graph.Max(levels, TINY)
        self._packed = self._fourier.forward(frames / self._levels * HANN)
        self._levelled_power = self._fourier.unpack(self._fourier.power(self._packed))
        self._power = self._levelled_power * (self._levels * self._levels)

    def centroid_and_bandwidth(self, rate: int) -> tuple[Value, Value]:
        """In Hz, for each frame."""
        graph = self._graph
        frequencies = np.linspace(0, rate / 2, BINS)[:, None]
        magnitude = graph.Sqrt(self._levelled_power)
        total = graph.Max(self._mean_over_bins(magnitude), TINY)
        centroid = self._mean_over_bins(magnitude * frequencies) / total
        deviation = frequencies - centroid
        return centroid, graph.Sqrt(self._mean_over_bins(deviation * deviation * magnitude) / total)

    def flatness(self) -> Value:
        graph = self._graph
        power = graph.Max(self._power, POWER_FLOOR)
        # Relative to the mean, the logarithms of a flat spectrum are small, and their sum loses nothing to rounding.
        return graph.Exp(self._mean_over_bins(graph.Log(power / self._mean_over_bins(power))))

    def separate(self, part: Literal["harmonic", "percussive"], length: Value) -> Value:
        """One of the two signals of `librosa.effects.hpss`."""
        # The masks compare squared medians of magnitudes, which are medians of powers. Two zeros share equally.
        harmonic = running_median(self._power.transpose(1, 0)).transpose(1, 0) + TINY
        percussive = running_median(self._power) + TINY
        mask = (harmonic if part == "harmonic" else percussive) / (harmonic + percussive)
        return overlap_add(self._fourier.inverse(self._packed * self._fourier.pack(mask * self._levels)), length)

    def _mean_over_bins(self, values: Value) -> Value:
        return self._graph.ReduceMean(values, [0])
