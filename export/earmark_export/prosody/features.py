"""Sum the frames of a clip up as its prosody vector."""

import numpy as np
import onnx

from earmark_export.prosody.framing import OVERLAP, frame_means, frames_of, split_hops
from earmark_export.prosody.resample import resample
from earmark_export.prosody.spectrum import Spectrum
from earmark_export.prosody.variants import FRAME, HIGHEST_PITCH, LEVEL_FLOOR, NAMES, RATES, Variant
from earmark_export.prosody.viterbi import track_pitch
from earmark_export.prosody.yin import pitch_odds
from earmark_quantize.graph import Graph, Value

ZERO_BAND = 1e-10  # a sample this near to zero counts as positive


def prosody_graph(variant: Variant) -> onnx.ModelProto:
    """`samples` [1, n] at 16 kHz to `side` [1, values], in the order of `NAMES[variant]`."""
    graph, rate, names = Graph("prosody_"), RATES[variant], NAMES[variant]
    signal = resample(graph.input("samples", [1, "n"]).reshape(-1), rate)
    hops = split_hops(signal)
    frames = frames_of(hops)
    rms = graph.Sqrt(frame_means(hops * hops))
    values = _pitch_values(track_pitch(pitch_odds(frames, rate), rate)) | _energy_values(rms)
    if variant != "10":
        spectrum = Spectrum(frames, frame_means(graph.Abs(hops)))
        values |= _timing_values(signal, rms, rate) | _timbre_values(signal, spectrum, rate) | _amplitude_values(signal)
        level = values["abs_mean"] + LEVEL_FLOOR
        if variant == "21":
            values["percussive_ratio"] = _mean(spectrum.separate("percussive", signal.size(0))) / level
        else:
            values["harmonic_ratio"] = _mean(graph.Abs(spectrum.separate("harmonic", signal.size(0)))) / level
            values["zero"] = graph.constant([0.0])
    graph.output("side", graph.Concat(*(values[name].reshape(1, 1) for name in names), axis=1), [1, len(names)])
    return graph.model()


def _pitch_values(f0: Value) -> dict[str, Value]:
    graph = f0.graph
    voiced = graph.Sign(f0)
    any_voiced = graph.ReduceMax(voiced)
    weights = voiced / graph.Max(graph.ReduceSum(voiced), 1.0)
    mean = graph.ReduceSum(f0 * weights)
    deviation = f0 - mean
    return {
        "f0_mean": mean,
        "f0_std": graph.Sqrt(graph.ReduceSum(deviation * deviation * weights)),
        "f0_max": graph.ReduceMax(f0),
        "f0_min": graph.ReduceMin(f0 + (1.0 - voiced) * float(HIGHEST_PITCH)) * any_voiced,
        "voiced_share": _mean(voiced),
        "any_voiced": any_voiced,
    }


def _energy_values(rms: Value) -> dict[str, Value]:
    high, low = rms.graph.ReduceMax(rms), rms.graph.ReduceMin(rms)
    return {"rms_mean": _mean(rms), "rms_std": _std(rms), "rms_max": high, "rms_min": low, "rms_range": high - low}


def _timing_values(signal: Value, rms: Value, rate: int) -> dict[str, Value]:
    graph = signal.graph
    duration = signal.size(0).cast(np.float32) / float(rate)
    loud_frames = graph.ReduceSum(graph.Greater(rms, _mean(rms)).cast(np.float32))
    return {"duration": duration, "duration_per_loud_frame": duration / (loud_frames + 1.0)}


def _timbre_values(signal: Value, spectrum: Spectrum, rate: int) -> dict[str, Value]:
    centroid, bandwidth = spectrum.centroid_and_bandwidth(rate)
    crossings = _zero_crossing_rate(signal)
    return {
        "centroid": _mean(centroid),
        "bandwidth": _mean(bandwidth),
        "flatness": _mean(spectrum.flatness()),
        "zcr_mean": _mean(crossings),
        "zcr_std": _std(crossings),
    }


def _amplitude_values(signal: Value) -> dict[str, Value]:
    amplitude = signal.graph.Abs(signal)
    return {"abs_mean": _mean(amplitude), "sample_std": _std(signal), "abs_max": signal.graph.ReduceMax(amplitude)}


def _zero_crossing_rate(signal: Value) -> Value:
    graph = signal.graph
    negative = graph.Less(signal, -ZERO_BAND).cast(np.float32)
    hops = split_hops(graph.Pad(graph.Abs(negative.slice(0, 1) - negative.slice(0, 0, -1)), [1, 0]))
    # A crossing into a frame's first sample is outside the frame.
    return frame_means(hops) - hops.slice(1, 0, 1).reshape(-1).slice(0, 0, 1 - OVERLAP) / float(FRAME)


def _mean(values: Value) -> Value:
    return values.graph.ReduceMean(values)


def _std(values: Value) -> Value:
    deviation = values - _mean(values)
    return values.graph.Sqrt(_mean(deviation * deviation))
