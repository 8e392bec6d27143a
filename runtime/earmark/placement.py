"""Decide where a bundle runs, and how its threads are shared."""

import time
from contextlib import suppress

import numpy as np

from earmark.bundle import Bundle
from earmark.devices import GPUS, Device, why_absent
from earmark.errors import DeviceError, OptionError
from earmark.known_answer import known_answer_error
from earmark.network import Network
from earmark.options import Options

# A graph this small has too little work in each operator to share it between threads.
SMALL_BUNDLE_BYTES = 20_000_000
# Past this, Python's part of each window is the limit, and more streams only cost memory.
MOST_DEFAULT_STREAMS = 8
SMALL_BUNDLE_BATCH, LARGE_BUNDLE_BATCH = 16, 4


def place(bundle: Bundle, options: Options) -> Network:
    if options.device in GPUS:
        return _on_gpu(bundle, options.device, options)
    if options.device not in ("auto", "cpu"):
        raise OptionError(f"there is no device {options.device!r}; choose auto, cpu, cuda or webgpu")
    networks = [_on_cpu(bundle, options)]
    for device in GPUS if options.device == "auto" and bundle.manifest.known_answer else ():
        if not why_absent(device):
            with suppress(DeviceError):
                networks.append(_on_gpu(bundle, device, options))
    return min(networks, key=_seconds_a_window) if len(networks) > 1 else networks[0]


def bundle_bytes(bundle: Bundle) -> int:
    """Without its namer."""
    return sum((bundle.folder / name).stat().st_size for name in bundle.manifest.files)


def _is_small(bundle: Bundle) -> bool:
    return bundle_bytes(bundle) < SMALL_BUNDLE_BYTES


def _on_cpu(bundle: Bundle, options: Options) -> Network:
    threads, streams = options.thread_count, options.streams or 1
    if _is_small(bundle) and not options.streams:
        threads = streams = min(threads, MOST_DEFAULT_STREAMS)
    return Network(bundle, "cpu", threads, min(streams, threads), options.exact)


def _on_gpu(bundle: Bundle, device: Device, options: Options) -> Network:
    batch = SMALL_BUNDLE_BATCH if _is_small(bundle) else LARGE_BUNDLE_BATCH
    network = Network(bundle, device, options.thread_count, 2 * batch, options.exact)
    if known_answer_error(network) > 1:
        raise DeviceError(f"{device} gets the known answer of {bundle.manifest.name} wrong: update its driver")
    return network


def _seconds_a_window(network: Network) -> float:
    silence = np.zeros(network.bundle.manifest.windowing.length, np.float32)
    network.run(silence)
    started = time.perf_counter()
    network.run(silence)
    return time.perf_counter() - started
