"""Tell whether a file ends before it says it does."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer

# Encoders' delay and padding make stated lengths a little loose.
TOLERANCE_SECONDS = 0.25
# What writers that cannot seek back put where the size belongs.
UNKNOWN_SIZES = (range(0x7F00_0000, 0x8000_1000), range(0xFFFF_0000, 0x1_0000_0000))
# RF64 and Wave64.
LONG_SIZE_OFFSETS = {b"RF64": 20, b"riff": 16}
LARGEST_FILE = 2**48
LARGEST_OGG_PAGE = 65_307
OGG_LAST_PAGE_FLAG = 4
FORMATS_THAT_STATE_LENGTH = {"flac", "mov", "matroska", "wv", "ape"}


def lacks_its_end(file: BinaryIO) -> bool:
    """For WAV and its kin, CAF and Ogg, where FFmpeg takes the length from what is left of the file."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(28)
    if header[:4] in (b"RIFF", b"FORM"):
        stated = int.from_bytes(header[4:8], "little" if header[:4] == b"RIFF" else "big")
        # Some writers count the header's 8 bytes too.
        return stated > size and not any(stated in sizes for sizes in UNKNOWN_SIZES)
    if start := LONG_SIZE_OFFSETS.get(header[:4]):
        return size < int.from_bytes(header[start : start + 8], "little", signed=True) < LARGEST_FILE
    if header[:4] == b"caff":
        file.seek(8)
        while len(chunk := file.read(12)) == 12 and (stated := int.from_bytes(chunk[4:], signed=True)) >= 0:
            if file.tell() + stated > size:
                return True
            if chunk[:4] == b"data" or not chunk[:4].isalpha():
                break
            file.seek(stated, os.SEEK_CUR)
    if header[:4] == b"OggS":
        file.seek(max(size - LARGEST_OGG_PAGE, 0))
        page = file.read().rpartition(b"OggS\0")[2]
        if len(page) < 22 or not page[0] & OGG_LAST_PAGE_FLAG:
            return True
        segments = page[22 : 22 + page[21]]
        return len(page) < 22 + page[21] + sum(segments)
    return False


def states_track_length(container: InputContainer, stream: av.AudioStream) -> bool:
    """An MP4's index does, so its sound alone shows whether it is whole."""
    return container.format.name.startswith("mov,") and bool(stream.duration)


def ends_early(container: InputContainer, stream: av.AudioStream, last_packet_end: float) -> bool:
    """For formats that state a length. Others have one guessed from the bit rate, which proves nothing."""
    if states_track_length(container, stream):
        return (stream.duration or 0) * float(stream.time_base or 0) - last_packet_end > TOLERANCE_SECONDS
    name = container.format.name.split(",")[0]
    # Only the header that states an MP3's length also states its encoder's delay.
    stated = name in FORMATS_THAT_STATE_LENGTH or (name == "mp3" and bool(stream.start_time))
    return stated and (container.duration or 0) / av.time_base - last_packet_end > TOLERANCE_SECONDS
