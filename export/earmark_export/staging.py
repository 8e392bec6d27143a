"""Fill a folder all at once, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from earmark.bundle import MANIFEST


def scratch_prefix(folder: Path) -> str:
    """How the name of a folder's unfinished contents starts. A killed process leaves them beside it or in it."""
    return f".{folder.resolve().name}.partial-"


def contents(folder: Path) -> list[Path]:
    """Without what is unfinished."""
    return [path for path in folder.iterdir() if not path.name.startswith(scratch_prefix(folder))]


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to fill, whose files take the place of `folder`'s only once the block has ended well."""
    folder = folder.resolve()
    # One that exists is kept: it may be a mount point, or where a shell stands.
    place = folder if folder.is_dir() else folder.parent
    place.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=scratch_prefix(folder), dir=place))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        for path in filter(Path.is_file, new.rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if place == folder:
            old.mkdir()
            _exchange(folder, new, old)
        else:
            new.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _exchange(folder: Path, new: Path, old: Path) -> None:
    """A bundle's manifest goes first and comes last. If a move fails, those before it are undone."""
    leaving = sorted(set(folder.iterdir()) - {new.parent}, key=lambda path: path.name != MANIFEST)
    coming = sorted(new.iterdir(), key=lambda path: path.name == MANIFEST)
    with ExitStack() as undo:
        for paths, target in ((leaving, old), (coming, folder)):
            for path in paths:
                undo.callback(path.rename(target / path.name).rename, path)
        undo.pop_all()
