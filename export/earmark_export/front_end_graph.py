"""The log-mel front end as a graph, so that other languages need no signal processing."""

import numpy as np
import onnx

from earmark.features import LogMel, mel_filters, shape_frames
from earmark_quantize.graph import Graph, Value


def front_end_graph(spec: LogMel) -> onnx.ModelProto:
    """`samples` [1, n] to `features` [1, frames, bands], as `earmark.features.log_mel` gives them."""
    graph = Graph()
    samples = graph.input("samples", [1, "samples"])
    if spec.full_frames and spec.pad_value is None:
        samples = graph.Pad(samples, [0, 0, 0, spec.silent_tail]).slice(1, 0, spec.full_frames * spec.frame_hop)
    power = graph.Max(_power_spectrum(samples, spec) @ mel_filters(spec), spec.power_floor)
    decibels = graph.Log(power) * float(10 / np.log(10))
    peak = graph.ReduceMax(decibels)
    if spec.max_gain_db is not None:
        decibels, peak = decibels - graph.Max(peak, -spec.max_gain_db), graph.constant(0.0)
    if spec.range_db is not None:
        decibels = graph.Max(decibels, peak - spec.range_db)
    features = decibels * spec.scale + spec.offset
    if spec.pad_value is not None:
        features = graph.Pad(features, [0, 0, 0, 0, 1, 0], spec.pad_value)
    graph.output("features", features.slice(1, 0, spec.full_frames) if spec.full_frames else features, [1, None, None])
    return graph.model()


def _power_spectrum(samples: Value, spec: LogMel) -> Value:
    """One convolution, as no GPU provider has an STFT."""
    graph = samples.graph
    if spec.centred:
        samples = graph.Pad(samples, [0, spec.frame_length // 2] * 2, mode="reflect")
    # What each frame goes through is linear, so unit impulses give its matrix.
    response = np.fft.rfft(shape_frames(np.eye(spec.frame_length, dtype=np.float32), spec), spec.fft_size).T
    kernels = np.concatenate([response.real, response.imag])[:, None]
    parts = graph.Conv(graph.Unsqueeze(samples, [1]), kernels, strides=[spec.frame_hop])
    real, imaginary = graph.node("Split", parts * parts, outputs=2, axis=1, num_outputs=2)
    power = (real + imaginary).transpose(0, 2, 1)
    return power.slice(1, 0, -1) if spec.centred else power
