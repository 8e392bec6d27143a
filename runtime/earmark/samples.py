"""Blocks of samples, of any type, rate and channel count, to mono floats at a model's rate."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from earmark.channels import mix_down
from earmark.errors import AudioError
from earmark.features import Floats

LOWEST_RATE = 4_000
HIGHEST_RATE = 768_000
MOST_CHANNELS = 64
# Floats at the scale of 32-bit integers still have a spectrum that float32 can hold.
LARGEST_SAMPLE = 2.0**32
# A resampler's buffers grow with what it is given, and last until the garbage is collected.
MOST_RESAMPLED_AT_ONCE = 16_384


def to_mono(blocks: Iterable[NDArray[Any]], sample_rate: float, target_rate: int) -> Iterator[Floats]:
    """Each block is [channels, samples]."""
    if not LOWEST_RATE <= sample_rate <= HIGHEST_RATE:
        raise AudioError(f"the sample rate is {sample_rate} Hz; it must be from {LOWEST_RATE} to {HIGHEST_RATE}")
    rate = round(sample_rate)
    mono = mix_down(_checked(blocks), rate)
    return mono if rate == target_rate else _resample(mono, rate, target_rate)


def _checked(blocks: Iterable[NDArray[Any]]) -> Iterator[Floats]:
    channels = None
    for block in blocks:
        if not block.size:
            continue
        if len(block) > MOST_CHANNELS:
            raise AudioError(f"it has {len(block)} channels; the limit is {MOST_CHANNELS}")
        if channels not in (None, len(block)):
            raise AudioError(f"the number of channels changes from {channels} to {len(block)}")
        channels = len(block)
        yield _to_float(block)


def _to_float(block: NDArray[Any]) -> Floats:
    """Always a copy, as callers may reuse their buffer."""
    kind, width = block.dtype.kind, block.dtype.itemsize
    if kind == "f":
        peak = float(np.abs(block).max())
        if np.isnan(peak):
            raise AudioError("the samples contain NaN")
        if peak > LARGEST_SAMPLE:
            raise AudioError("the samples contain infinite or absurdly large values")
        return block.astype(np.float32, order="C")
    if kind not in "iu" or width > 4:
        raise AudioError(f"the samples are {block.dtype}; use floats, or integers of 8, 16 or 32 bits")
    floats = block.astype(np.float32, order="C")
    floats *= 2.0 ** (1 - 8 * width)
    if kind == "u":
        floats -= 1
    return floats


def _resample(blocks: Iterable[Floats], rate: int, target_rate: int) -> Iterator[Floats]:
    # By default it starts a thread for each core, which it has no use for.
    resampler = av.AudioResampler("flt", "mono", target_rate, threads=1)
    taken = given = 0

    def push(block: Floats) -> list[Floats]:
        frames = []
        for start in range(0, len(block), MOST_RESAMPLED_AT_ONCE):
            frame = av.AudioFrame.from_ndarray(block[None, start : start + MOST_RESAMPLED_AT_ONCE], "flt", "mono")
            frame.sample_rate = rate
            frames += resampler.resample(frame)
        return [np.frombuffer(memoryview(out.planes[0]), np.float32, out.samples) for out in frames]

    for block in blocks:
        taken += len(block)
        for resampled in push(block):
            given += len(resampled)
            yield resampled
    if taken:
        # Silence pushes the filter's tail out; a flush would drop a clip shorter than the filter.
        tail = np.concatenate(push(np.zeros(rate // 50, np.float32)))
        yield tail[: max(round(taken * target_rate / rate), 1) - given]
