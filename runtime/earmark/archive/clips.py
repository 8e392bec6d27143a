"""Cut events out as WAV files, with the recording's own rate, channels and samples."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from earmark.archive.errors import ConflictError
from earmark.archive.keeper import Keeper
from earmark.archive.names import safe_name
from earmark.archive.records import stamp_of
from earmark.blocks import SAMPLE_TYPES
from earmark.decode import Decoder
from earmark.errors import AudioError
from earmark.parallel import map_ahead
from earmark.results import Event
from earmark.writers.report import Report

CLIP_RECORDS = ".earmark.clips"
FORMATS = {np.dtype(dtype): name for name, dtype in SAMPLE_TYPES.items()}
CODECS = {"u8": "pcm_u8", "flt": "pcm_f32le", "dbl": "pcm_f64le"}


def cut_each(
    reports: Iterable[Report], stems: Mapping[str, str], keeper: Keeper, threads: int
) -> Generator[Report, None, None]:
    """Pass the reports on, with an error where clips could not be cut."""

    def cut(report: Report) -> Report:
        if report.result is None:
            return report
        try:
            clips = {keeper.folder / clip_name(stems[report.file], event): event for event in report.timeline.events}
            _cut(report.file, clips, keeper)
        except (AudioError, ConflictError) as error:
            return replace(report, error=str(error))
        return report

    return map_ahead(cut, reports, threads if threads > 1 else 0)


def clip_name(stem: str, event: Event) -> Path:
    """A folder for each label. Times are in milliseconds."""
    channel = f"_ch{event.channel}" if event.channel else ""
    name = f"{stem}{channel}_{round(event.start * 1000):08}-{round(event.end * 1000):08}.wav"
    return Path(*(safe_name(part) for part in (event.model, event.label) if part is not None), name)


def _cut(file: str, clips: dict[Path, Event], keeper: Keeper) -> None:
    if (stamp := stamp_of(file)[0]) is None:
        raise AudioError("clips cannot be cut from a pipe, as it can be read only once")
    missing = {path: event for path, event in clips.items() if not keeper.is_current(path, file, stamp)}
    for path in missing:
        keeper.check(path, file)
    keeper.remove_others(file, clips)
    waiting = deque(missing.items())
    under_way: list[_Clip] = []
    try:
        for start, rate, block in _timed_blocks(file) if waiting else ():
            end = start + block.shape[1] / rate
            for clip in under_way:
                clip.add(start, rate, block)
            while waiting and waiting[0][1].start < end:
                path, event = waiting.popleft()
                under_way.append(_Clip(event, keeper.writing(path, file, stamp), rate, block))
                under_way[-1].add(start, rate, block)
            for clip in [clip for clip in under_way if clip.event.end <= end]:
                under_way.remove(clip)
                clip.stack.close()
            if not waiting and not under_way:
                return
        while under_way:
            under_way.pop().stack.close()
    except BaseException:
        with ExitStack() as abandoned:
            for clip in under_way:
                abandoned.push(clip.stack)
            raise


def _timed_blocks(file: str) -> Iterator[tuple[float, int, NDArray[Any]]]:
    part_start = 0.0
    for rate, blocks in Decoder(file).parts():
        count = 0
        for block in blocks:
            yield part_start + count / rate, rate, block
            count += block.shape[1]
        part_start += count / rate


class _Clip:
    """It takes its format from its first block. Closing `stack` finishes it."""

    def __init__(self, event: Event, writing: AbstractContextManager[Path], rate: int, block: NDArray[Any]) -> None:
        self.event = event
        self._rows = slice(event.channel - 1, event.channel) if event.channel else slice(None)
        with ExitStack() as stack:
            self._stream = stack.enter_context(_wav(stack.enter_context(writing), rate, block[self._rows]))
            self.stack = stack.pop_all()

    def add(self, start: float, rate: int, block: NDArray[Any]) -> None:
        first, last = (max(round((time - start) * rate), 0) for time in (self.event.start, self.event.end))
        if (samples := block[self._rows, first:last]).size:
            frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).copy(), FORMATS[block.dtype], _layout(samples))
            frame.sample_rate = rate
            self._stream.container.mux(self._stream.encode(frame))


@contextmanager
def _wav(path: Path, rate: int, block: NDArray[Any]) -> Iterator[Any]:
    name = FORMATS[block.dtype]
    with av.open(str(path), "w", "wav", container_options={"fflags": "+bitexact", "rf64": "auto"}) as container:
        stream: Any = container.add_stream(CODECS.get(name, f"pcm_{name}le"), rate, layout=_layout(block))
        container.start_encoding()
        yield stream
        container.mux(stream.encode(None))


def _layout(block: NDArray[Any]) -> str:
    return {1: "mono", 2: "stereo"}.get(len(block), f"{len(block)} channels")
