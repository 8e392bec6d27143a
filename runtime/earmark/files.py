"""Find the recordings that paths, folders, patterns and lists name."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from earmark.errors import OptionError

# Only a folder's files are chosen by name; what a file holds is judged by its content.
EXTENSIONS = frozenset(
    """3g2 3gp aac ac3 aif aifc aiff amr ape asf au avi awb bwf caf dts eac3 flac flv gsm m2ts m4a m4b m4r m4v mka
    mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mxf oga ogg ogv opus rf64 snd sph spx ts w64 wav wave weba webm wma wmv wv
    """.split()  # noqa: SIM905
)
WILDCARD = re.compile(r"[*?[]")
CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x1f]")


def find_recordings(folder: Path) -> Iterator[Path]:
    """In sorted order, sub-folders included, hidden entries left out, and each linked folder once.

    A folder that cannot be listed is yielded itself, so that reading it fails by name.
    """
    unreadable: list[OSError] = []
    for parent, files in _walk(folder, unreadable):
        yield from (Path(parent, name) for name in sorted(files) if _is_recording(parent, name))
    yield from (Path(error.filename) for error in unreadable)


def gather(paths: Iterable[str]) -> list[str]:
    """Each recording once, in order. A path that leads to none is kept, so that reading it fails by name."""
    found: dict[str, str] = {}
    for path in paths:
        for file in list(_expand(path)) or [path]:
            absolute = os.path.abspath(file)  # noqa: PTH100
            found.setdefault(absolute, absolute if absolute == file else file)
    return list(found.values())


def is_pattern(path: str) -> bool:
    """A name such as `take [2].wav` is a pattern only where there is no such file."""
    return bool(WILDCARD.search(path)) and not os.path.lexists(path)


def fixed_folder(path: str) -> Path:
    """The folder that holds all that `path` can name, whichever files there are."""
    if is_pattern(path):
        return Path(*takewhile(lambda part: not WILDCARD.search(part), Path(path).parts))
    return Path(path) if os.path.isdir(path) else Path(path).parent  # noqa: PTH112


def read_list(stream: BinaryIO) -> list[str]:
    """Paths, one a line or ended by NUL as from `find -print0`."""
    start = stream.read(4096)
    if CONTROL_CHARACTER.search(start) or b"\0\0" in start or start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise OptionError("standard input is not a list of paths in UTF-8; to pipe audio in, name /dev/stdin")
    text = (start + stream.read()).decode("utf-8-sig", "surrogateescape")
    lines = text.split("\0") if "\0" in text else re.split("[\r\n]+", text)
    # A file manager's "copy as path" adds quotes, and editors leave spaces.
    return [line if os.path.lexists(line) else line.strip().strip('"') for line in lines if line.strip()]


def _expand(path: str) -> Iterator[str]:
    if os.path.isdir(path):  # noqa: PTH112
        yield from map(str, find_recordings(Path(path)))
    elif not is_pattern(path):
        yield path
    else:
        suffix = Path(path).suffix
        names_a_type = bool(suffix) and not WILDCARD.search(suffix)
        for match in _matches(Path(path).parts):
            if match.is_dir():
                yield from map(str, find_recordings(match))
            elif names_a_type or _is_recording(str(match.parent), match.name):
                yield str(match)


def _matches(parts: tuple[str, ...]) -> Iterator[Path]:
    """The standard library's `**` goes round and round in linked folders."""
    split = parts.index("**") if "**" in parts else len(parts)
    for match in sorted(glob.glob(str(Path(*parts[:split])))):  # noqa: PTH207
        if not parts[split + 1 :]:
            yield Path(match)
            continue
        for parent, _ in _walk(Path(match), []):
            yield from _matches((glob.escape(parent), *parts[split + 1 :]))


def _walk(folder: Path, unreadable: list[OSError]) -> Iterator[tuple[str, list[str]]]:
    # A link to a folder above is a loop too, and would bring in that folder's other contents.
    visited = {str(parent) for parent in folder.resolve().parents}
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield parent, files


def _is_recording(parent: str, name: str) -> bool:
    if name.startswith(".") or os.path.splitext(name)[1][1:].lower() not in EXTENSIONS:  # noqa: PTH122
        return False
    # Reading a named pipe would wait for ever. A broken link is kept, to be reported.
    path = os.path.join(parent, name)  # noqa: PTH118
    return os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113
