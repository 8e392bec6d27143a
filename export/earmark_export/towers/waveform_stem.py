"""The convolutions that turn samples into tokens, in WavLM and wav2vec2."""

from typing import Any

import numpy as np

from earmark_export.layers import Tensors, unfold
from earmark_quantize.graph import Value

EPSILON = 1e-5
# The layers that may run in 8 bits. Samples do not bear it, and the last two layers are cheap.
PLAIN_PRODUCT_LAYER, MIXED_LAYERS = 1, (2, 3, 4)


def standardise_samples(samples: Value) -> Value:
    """What transformers' feature extractor does with `do_normalize`."""
    graph = samples.graph
    centred = samples - graph.ReduceMean(samples, [1])
    return centred / graph.Sqrt(graph.ReduceMean(centred * centred, [1]) + 1e-7)


class WaveformStem:
    def __init__(self, tensors: Tensors, config: Any, standardise: bool) -> None:
        self.layers = tensors.numbered("feature_extractor.conv_layers")
        strided = zip(self.layers, config.conv_stride, strict=True)
        self.convolutions = [layer.convolution("conv", stride) for layer, stride in strided]
        self.standardise = standardise
        # Otherwise each layer is normalised over its channels.
        self.normalised_over_time = config.feat_extract_norm == "group"

    def __call__(self, samples: Value, as_products: bool) -> Value:
        """[batch, samples] to [batch, tokens, channels]."""
        graph = samples.graph
        if self.normalised_over_time:
            first = self._first_product(samples) if as_products else self._first_convolution(samples)
            values, done = graph.Gelu(first), 1
        else:
            values, done = self._as_one_channel(samples), 0
        for index, convolution in list(enumerate(self.convolutions))[done:]:
            if as_products and index in MIXED_LAYERS:
                values = convolution.as_mixed_product(values)
            else:
                values = convolution(values, as_products and index == PLAIN_PRODUCT_LAYER)
            if not self.normalised_over_time:
                values = self.layers[index].norm("layer_norm", EPSILON)(values)
            values = graph.Gelu(values)
        return values

    def _as_one_channel(self, samples: Value) -> Value:
        return samples.graph.Unsqueeze(standardise_samples(samples) if self.standardise else samples, [2])

    def _first_convolution(self, samples: Value) -> Value:
        """With each channel normalised over time."""
        graph, norm = samples.graph, self.layers[0].norm("layer_norm")
        channels_first = self.convolutions[0](self._as_one_channel(samples)).transpose(0, 2, 1)
        return graph.InstanceNormalization(channels_first, norm.gain, norm.bias, epsilon=EPSILON).transpose(0, 2, 1)

    def _first_product(self, samples: Value) -> Value:
        """The same as one product. The output is the model's largest tensor; its variance follows from the input's."""
        graph, first, norm = samples.graph, self.convolutions[0], self.layers[0].norm("layer_norm")
        kernels = first.weight[:, 0].T
        frames = unfold(self._as_one_channel(samples), len(kernels), first.stride, 1)
        centred = frames - graph.ReduceMean(frames, [1])
        # A high-pass kernel's variance is a small difference of large sums, which float32 would lose.
        precise, precise_kernels = centred.cast(np.float64), graph.constant(kernels).cast(np.float64)
        sums = graph.ReduceSum((precise.transpose(0, 2, 1) @ precise @ precise_kernels) * precise_kernels, [1])
        variance = sums.cast(np.float32) / frames.size(1).cast(np.float32)
        scaled = graph.Reciprocal(graph.Sqrt(variance + EPSILON)) * (kernels * norm.gain)
        bias = graph.Expand(norm.bias, graph.Shape(variance))
        # A column of ones carries the bias.
        return graph.Pad(centred, [0, 0, 0, 0, 0, 1], 1.0) @ graph.Concat(scaled, bias, axis=1)
