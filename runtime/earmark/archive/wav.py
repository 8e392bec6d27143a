"""Write a WAV file block by block."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from earmark.blocks import SAMPLE_TYPES

FORMATS = {np.dtype(dtype): name for name, dtype in SAMPLE_TYPES.items()}
CODECS = {"u8": "pcm_u8", "flt": "pcm_f32le", "dbl": "pcm_f64le"}


class WavWriter:
    """The file has this rate, and the channels and type of `like`. Other blocks, as in joined files, are converted."""

    def __init__(self, path: Path, rate: int, like: NDArray[Any]) -> None:
        name, layout = self._own = _kind(like)
        self._rate, self._given = rate, (rate, name, layout)
        self._converter = self._new_converter()
        self._container = av.open(str(path), "w", "wav", container_options={"fflags": "+bitexact", "rf64": "auto"})
        self._stream: Any = self._container.add_stream(CODECS.get(name, f"pcm_{name}le"), rate, layout=layout)
        self._container.start_encoding()

    def write(self, rate: int, block: NDArray[Any]) -> None:
        """`block` is [channels, samples]."""
        if (given := (rate, *_kind(block))) != self._given:
            self._encode(None)
            self._given, self._converter = given, self._new_converter()
        frame = av.AudioFrame.from_ndarray(block.T.reshape(1, -1).copy(), *_kind(block))
        frame.sample_rate = rate
        self._encode(frame)

    def close(self) -> None:
        with self._container:
            self._encode(None)
            self._container.mux(self._stream.encode(None))

    def _new_converter(self) -> av.AudioResampler:
        """It passes frames that need no change through as they are."""
        return av.AudioResampler(*self._own, self._rate, threads=1)

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for converted in self._converter.resample(frame):
            if converted:
                converted.pts = None
                self._container.mux(self._stream.encode(converted))


def _kind(block: NDArray[Any]) -> tuple[str, str]:
    return FORMATS[block.dtype], {1: "mono", 2: "stereo"}.get(len(block), f"{len(block)} channels")
