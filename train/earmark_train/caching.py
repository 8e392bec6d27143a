"""What is worked out once for a recording, kept under a hash of the file's contents."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from earmark.bundle import cache_folder, sha256

# Part of every key, so that a release that stores something else does not read these.
FORMAT = 1


class Shelf:
    def __init__(self, *setting: object) -> None:
        """`setting` is all else that the entries depend on."""
        self.folder = cache_folder() / "embeddings" / hashlib.sha256(repr((FORMAT, setting)).encode()).hexdigest()[:16]

    def place(self, recording: Path) -> Path:
        return self.folder / f"{sha256(recording)[:32]}.bin"


@contextmanager
def whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
