"""Decide where a bundle runs, and how its threads are shared."""

from earmark.bundle import Bundle
from earmark.errors import DeviceError
from earmark.network import Network
from earmark.options import Options

# A graph this small has too little work in each operator to share it between threads.
SMALL_BUNDLE_BYTES = 20_000_000
# Past this, Python's part of each window is the limit, and more streams only cost memory.
MOST_DEFAULT_STREAMS = 8


def place(bundle: Bundle, options: Options) -> Network:
    if options.device not in ("auto", "cpu"):
        raise DeviceError(f"there is no device {options.device!r}; choose auto or cpu")
    threads = options.thread_count
    small = sum((bundle.folder / name).stat().st_size for name in bundle.manifest.files) < SMALL_BUNDLE_BYTES
    if small and not options.streams:
        threads = min(threads, MOST_DEFAULT_STREAMS)
    return Network(bundle, "cpu", threads, min(options.streams or (threads if small else 1), threads), options.exact)
