"""Find the recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

# Only a folder's files are chosen by name; what a file holds is judged by its content.
EXTENSIONS = frozenset(
    """3g2 3gp aac ac3 aif aifc aiff amr ape asf au avi awb bwf caf dts eac3 flac flv gsm m2ts m4a m4b m4r m4v mka
    mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mxf oga ogg ogv opus rf64 snd sph spx ts w64 wav wave weba webm wma wmv wv
    """.split()  # noqa: SIM905
)


def find_recordings(folder: Path) -> Iterator[Path]:
    """In sorted order, sub-folders included, hidden entries left out, and each linked folder once.

    A folder that cannot be listed is yielded itself, so that reading it fails by name.
    """
    visited = set()
    unreadable: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and name.rpartition(".")[2].lower() in EXTENSIONS:
                yield Path(parent, name)
    yield from (Path(error.filename) for error in unreadable)
