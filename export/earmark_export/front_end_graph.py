"""The log-mel front end as a graph, so that other languages need no signal processing."""

import math
from dataclasses import replace

import numpy as np
import onnx

from earmark.features import LogMel, mel_filters, shape_frames
from earmark_quantize.graph import Graph, Value


def front_end_graph(spec: LogMel) -> onnx.ModelProto:
    """`samples` [1, n] to `features` [1, frames, bands], as `earmark.features.log_mel` gives them."""
    graph = Graph()
    samples = graph.input("samples", [1, "samples"])
    if spec.max_gain_db is not None:
        samples = samples - graph.ReduceMean(samples)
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


def _frames(samples: Value, spec: LogMel) -> Value:
    """[frames, fft_size], ready for the transform."""
    graph = samples.graph
    if spec.centred:
        samples = graph.Pad(samples, [0, spec.frame_length // 2] * 2, mode="reflect")
    # Frames are gathered from blocks, which is far quicker than from samples.
    block = math.gcd(spec.frame_length, spec.frame_hop)
    blocks = samples.slice(1, 0, samples.size(1) / block * block).reshape(-1, block)
    count = (samples.size(1) - spec.frame_length) / spec.frame_hop + (0 if spec.centred else 1)
    firsts = graph.Unsqueeze(graph.Range(0, graph.Squeeze(count), 1), [1]) * (spec.frame_hop // block)
    frames = graph.Gather(blocks, firsts + np.arange(spec.frame_length // block), axis=0).reshape(-1, spec.frame_length)
    if spec.remove_mean:
        frames = frames - graph.ReduceMean(frames, [1])
    if spec.preemphasis:
        frames = frames - graph.Concat(frames.slice(1, 0, 1), frames.slice(1, 0, -1), axis=1) * spec.preemphasis
    taper = shape_frames(np.ones((1, spec.frame_length), np.float32), replace(spec, remove_mean=False, preemphasis=0))
    padding = spec.fft_size - spec.frame_length
    return graph.Pad(frames * taper, [0, 0, 0, padding]) if padding else frames * taper


def _power_spectrum(samples: Value, spec: LogMel) -> Value:
    """One step of Cooley and Tukey's: two small products in place of a large one. No GPU provider has an STFT."""
    graph, size = samples.graph, spec.fft_size
    rows = max(factor for factor in range(1, math.isqrt(size) + 1) if size % factor == 0)
    columns, kept = size // rows, rows // 2 + 1
    down = np.exp(-2j * np.pi * np.outer(np.arange(kept), np.arange(rows)) / rows)
    grid = _frames(samples, spec).transpose(1, 0).reshape(rows, -1)
    halfway = graph.MatMul(np.stack([down.real, down.imag], 1).reshape(-1, rows), grid).reshape(kept, 2 * columns, -1)
    bins = np.arange(kept)[:, None] + rows * np.arange(columns)
    across = np.exp(-2j * np.pi * bins[:, :, None] * np.arange(columns) / size)
    real = graph.MatMul(np.concatenate([across.real, -across.imag], 2), halfway)
    imaginary = graph.MatMul(np.concatenate([across.imag, across.real], 2), halfway)
    # The spectrum of real samples is its own mirror image, so each bin is among these or their mirrors.
    places = np.unique(np.minimum(bins, size - bins), return_index=True)[1]
    power = graph.Gather((real * real + imaginary * imaginary).reshape(kept * columns, -1), places, axis=0)
    return graph.Unsqueeze(power.transpose(1, 0), [0])
