"""Decode the sound of any audio or video file, block by block."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from earmark.errors import AudioError
from earmark.truncation import ends_early, lacks_its_end

BLOCK_SAMPLES = 65_536
# A jump in the timestamps between these is lost or absent sound. A longer one is a new clock.
SHORTEST_GAP_SECONDS = 0.06
LONGEST_GAP_SECONDS = 600.0
GAPLESS_FORMATS = ("flac", "ogg")
# A playlist must not make FFmpeg open other files or the network.
OPEN_OPTIONS = {"protocol_whitelist": "none"}
# FFmpeg searches 32 packets of a WAV for disguised DTS, which takes longer than labelling a short clip.
WAVE_OPTIONS = {"max_probe_packets": "1"}
SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}

File = str | os.PathLike[str] | BinaryIO


class Layout(NamedTuple):
    sample_rate: int
    channels: int
    format: str


class Decoder:
    """Once its parts are read, `warning` says whether the file was truncated or damaged."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.warning: str | None = None
        self.stated_duration: float | None = None

    def parts(self) -> Iterator[tuple[int, Iterator[NDArray[Any]]]]:
        """The sample rate and the [channels, samples] blocks of each part. Joined files have several."""
        for layout, chunks in groupby(self._chunks(), key=lambda chunk: chunk[0]):
            yield layout.sample_rate, _blocks(layout, (planes for _, planes in chunks))

    def _chunks(self) -> Iterator[tuple[Layout, list[bytes]]]:
        try:
            with _open_seekable(self.file) as file:
                if not file.seek(0, os.SEEK_END):
                    raise AudioError("the file is empty")
                truncated = lacks_its_end(file)
                file.seek(0)
                options = OPEN_OPTIONS | (WAVE_OPTIONS if file.read(12)[8:] == b"WAVE" else {})
                file.seek(0)
                source = _QuietSeeks(file)
                with av.open(source, "r", container_options=options, metadata_errors="ignore") as container:
                    yield from self._demux(container, truncated)
        except av.FFmpegError as error:
            raise AudioError("not an audio or video file, or too corrupt to open") from error
        except OSError as error:
            raise AudioError((error.strerror or str(error)).lower()) from error

    def _demux(self, container: InputContainer, truncated: bool) -> Iterator[tuple[Layout, list[bytes]]]:
        if not container.streams.audio:
            raise AudioError("no audio stream")
        stream = cast(av.AudioStream, container.streams.best("audio") or container.streams.audio[0])
        if stream.codec_context is None:
            raise AudioError("its audio codec is not supported")
        self.stated_duration = container.duration / av.time_base if container.duration else None
        clock = (container.start_time or 0) / av.time_base
        seconds_per_tick = {each.index: float(each.time_base or 0) for each in container.streams}
        seconds = last_packet_end = 0.0
        damaged = False
        for packet in _packets(container):
            if packet is None:
                truncated = True
                break
            tick = seconds_per_tick.get(packet.stream_index, 0)
            last_packet_end = max(last_packet_end, ((packet.pts or 0) + (packet.duration or 0)) * tick)
            if packet.stream is not stream:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damaged = True
                continue
            for frame in frames:
                layout = Layout(frame.sample_rate, frame.layout.nb_channels, frame.format.name)
                gap = 0.0 if frame.pts is None else frame.pts * tick - clock
                # Silence in the gaps keeps later times as a player shows them.
                if SHORTEST_GAP_SECONDS < gap < LONGEST_GAP_SECONDS:
                    yield from _silence(layout, round(gap * layout.sample_rate))
                    seconds += gap
                    damaged |= container.format.name in GAPLESS_FORMATS
                length = frame.samples / layout.sample_rate
                clock, seconds = clock + gap + length, seconds + length
                size = frame.samples * frame.format.bytes * (1 if frame.format.is_planar else layout.channels)
                yield layout, [bytes(memoryview(plane)[:size]) for plane in frame.planes]
        truncated = truncated or ends_early(container, stream, last_packet_end)
        if not seconds:
            raise AudioError("its audio is corrupt" if damaged or truncated else "no samples: empty or corrupt")
        if truncated:
            self.warning = f"truncated: only the first {seconds:.1f} s could be read"
        elif damaged:
            self.warning = "damaged or truncated: parts of it could not be decoded"


class _QuietSeeks:
    """FFmpeg expects a failed seek to return an error; PyAV would print an exception's traceback."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek
        self.name = name if isinstance(name := getattr(file, "name", ""), str) else ""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


@contextmanager
def _open_seekable(source: File) -> Iterator[BinaryIO]:
    """A pipe is copied first, because an M4A's index may be at its end."""
    if isinstance(source, io.TextIOBase):
        raise AudioError("the file is open in text mode; open it with 'rb'")
    with ExitStack() as stack:
        file = stack.enter_context(open(source, "rb")) if isinstance(source, str | os.PathLike) else source  # noqa: PTH123
        if not (hasattr(file, "seekable") and file.seekable()):
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        yield file


def _packets(container: InputContainer) -> Iterator["av.Packet[Any] | None"]:
    """None comes last if the rest cannot be read."""
    try:
        yield from container.demux()
    except (av.FFmpegError, IndexError):  # PyAV raises IndexError for a stream that appears mid-file.
        yield None


def _silence(layout: Layout, samples: int) -> Iterator[tuple[Layout, list[bytes]]]:
    dtype = np.dtype(SAMPLE_TYPES[layout.format.removesuffix("p")])
    planes = layout.channels if layout.format.endswith("p") else 1
    for start in range(0, samples, BLOCK_SAMPLES):
        size = min(BLOCK_SAMPLES, samples - start) * layout.channels // planes
        yield layout, [np.full(size, 128 if dtype.kind == "u" else 0, dtype).tobytes()] * planes


def _blocks(layout: Layout, chunks: Iterator[list[bytes]]) -> Iterator[NDArray[Any]]:
    """Join codec frames, which are too small to be worth a numpy call each."""
    dtype = np.dtype(SAMPLE_TYPES[layout.format.removesuffix("p")])
    planar = layout.format.endswith("p")
    block_bytes = BLOCK_SAMPLES * dtype.itemsize * (1 if planar else layout.channels)
    while True:
        held, size = [], 0
        for planes in chunks:
            held.append(planes)
            size += len(planes[0])
            if size >= block_bytes:
                break
        if not held:
            return
        flat = np.frombuffer(b"".join(part for plane in zip(*held, strict=True) for part in plane), dtype)
        yield flat.reshape(layout.channels, -1) if planar else flat.reshape(-1, layout.channels).T
