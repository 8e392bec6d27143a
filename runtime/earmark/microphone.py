"""A microphone as blocks of samples, at its own rate."""

import queue
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from earmark.errors import AudioError
from earmark.features import Floats

BLOCK_SECONDS = 0.02
LONGEST_BACKLOG_SECONDS = 60
LONGEST_WAIT_SECONDS = 5


def microphones() -> list[str]:
    """Each as `open_microphone` can name it: by its number, or by a part of its name."""
    devices = enumerate(_sounddevice().query_devices())
    return [f"{index}  {device['name']}" for index, device in devices if device["max_input_channels"]]


@contextmanager
def open_microphone(
    device: int | str | None = None, sample_rate: int | None = None, channels: int = 1
) -> Iterator[tuple[Iterator[Floats], float]]:
    """Gives the two arguments of `Model.stream`. Sound waits in a queue, so none is lost while the model runs."""
    sounddevice = _sounddevice()
    heard: queue.SimpleQueue[Floats] = queue.SimpleQueue()

    def blocks() -> Iterator[Floats]:
        while heard.qsize() * BLOCK_SECONDS < LONGEST_BACKLOG_SECONDS:
            try:
                yield heard.get(timeout=LONGEST_WAIT_SECONDS)
            except queue.Empty:
                raise AudioError("the microphone has stopped giving sound") from None
        raise AudioError(f"the model has fallen {LONGEST_BACKLOG_SECONDS} s behind the microphone: use a smaller one")

    with ExitStack() as stack:
        try:
            rate = sample_rate or sounddevice.query_devices(device, "input")["default_samplerate"]
            settings = {"device": device, "channels": channels, "dtype": "float32"}
            size = round(rate * BLOCK_SECONDS)
            stream = sounddevice.InputStream(rate, size, callback=lambda block, *_: heard.put(block.copy()), **settings)
            stack.enter_context(stream)
        except (sounddevice.PortAudioError, ValueError) as error:
            cause = " ".join(str(error).split()) if microphones() else "none was found"
            raise AudioError(f"cannot open the microphone: {cause}") from error
        yield blocks(), rate


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise AudioError("the microphone needs the PortAudio library: on Debian, install libportaudio2") from error
    return sounddevice
