"""A convolution with a long kernel, as a product of spectra (overlap-save)."""

import numpy as np

from earmark_export.layers import Convolution
from earmark_quantize.graph import Value

# The transform's length, against the kernel's. A longer one needs fewer sums, and more memory for the spectra.
TRANSFORM_SHARE = 1.5


def convolve_by_spectra(convolution: Convolution, values: Value) -> Value:
    """[batch, time, channels] in and out. The padding must keep the length."""
    graph, groups = values.graph, convolution.groups
    outputs, inputs, width = convolution.weight.shape
    assert convolution.stride == 1 and sum(convolution.padding) == width - 1
    size = round(width * TRANSFORM_SHARE / 2) * 2
    bins, hop = size // 2 + 1, size - width + 1
    waves = np.exp(-2j * np.pi * np.outer(np.arange(bins), np.arange(size)) / size)
    forward = np.stack([waves.real, waves.imag], axis=1).reshape(2 * bins, size)
    back = waves[:, :hop].conj() * np.r_[1, [2] * (bins - 2), 1][:, None] / size
    # For the kernel's real and imaginary part, each times the input's. A layer correlates, hence the conjugate.
    backward = np.stack([(back * unit).real for unit in (1, 1j, -1j, 1)], axis=1).reshape(4 * bins, hop).T

    # The runtime works these out once, as it loads.
    taps = graph.constant(convolution.weight).reshape(groups, -1, inputs, width).transpose(3, 0, 2, 1)
    kernels = graph.MatMul(forward[:, :width], taps.reshape(width, -1)).reshape(bins, 2, groups, inputs, -1)

    length = values.size(1)
    padded = graph.Pad(values, [0, convolution.padding[0], 0, 0, convolution.padding[1] + hop, 0])
    places = graph.Range(0, graph.Squeeze(length), hop) + np.arange(size)[:, None]
    blocks = graph.Gather(padded.transpose(1, 0, 2), places)
    spectra = graph.MatMul(forward, blocks.reshape(size, -1)).reshape(bins, 2, -1, groups, inputs)
    products = spectra.transpose(0, 3, 1, 2, 4).reshape(bins, 1, groups, -1, inputs) @ kernels
    parts = products.reshape(2 * bins, groups, 2, -1, outputs // groups).transpose(0, 2, 3, 1, 4)
    heard = graph.MatMul(backward, parts.reshape(4 * bins, -1))
    by_block = graph.Reshape(heard, graph.Concat([hop, -1], values.size(0), [outputs], axis=0))
    return by_block.transpose(2, 1, 0, 3).reshape(0, -1, outputs).slice(1, 0, length) + convolution.bias
