"""Write files whole or not at all, and never over one that earmark did not write."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earmark.archive.errors import ConflictError, OutputError
from earmark.archive.records import Records, key_of
from earmark.bundle import sha256


def hidden_beside(path: Path, suffix: str) -> Path:
    """Always the same name, so that the next run finds it; and a short one, whatever the length of `path`."""
    return path.with_name(f".earmark-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.{suffix}")


def refusal(path: Path, why: str = "earmark did not write it, or it was edited since") -> ConflictError:
    return ConflictError(f"{path} exists, and {why}: choose another place, or pass --overwrite")


@contextmanager
def cannot_write(path: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error


def holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


class Keeper:
    """Of the files under `folder`. One is earmark's own while it has the digest that was recorded for it."""

    def __init__(self, folder: Path, records: Records, overwrite: bool = False) -> None:
        self.folder, self.records, self.overwrite = folder, records, overwrite

    def check(self, path: Path, recording: str | None = None) -> None:
        """Raise a ConflictError unless `path` may be replaced by a result for `recording`."""
        if self.overwrite or not holds_data(path):
            return
        query = "select recording from written where name = ? and digest = ?"
        if not (owners := self.records.ask(query, self._name(path), sha256(path))):
            raise refusal(path)
        if recording and owners[0][0] != key_of(recording):
            raise refusal(path, "it was written for another recording")

    @contextmanager
    def writing(self, path: Path, recording: str | None = None, stamp: str | None = None) -> Iterator[Path]:
        """Fill the draft that this yields; it then takes the place of `path`."""
        draft = hidden_beside(path, "partial")
        try:
            with cannot_write(path):
                if not (folder := path.parent).is_dir():
                    folder.mkdir(parents=True, exist_ok=True)
                draft.unlink(missing_ok=True)
                yield draft
                self._adopt(draft, path, recording, stamp)
        finally:
            with suppress(OSError):
                draft.unlink()

    def _adopt(self, draft: Path, path: Path, recording: str | None, stamp: str | None) -> None:
        digest, name = sha256(draft), self._name(path)
        exists = path.is_file()
        changes = not exists or sha256(path) != digest
        if exists and changes:
            self.check(path, recording)
            with suppress(OSError):
                shutil.copymode(path, draft)
        # Both digests are on record while the file changes, so that a kill cannot disown it.
        self.records.ask("replace into written values (?, ?, ?, ?)", name, digest, key_of(recording or path), stamp)
        if changes:
            draft.replace(path)
        self.records.ask("delete from written where name = ? and digest != ?", name, digest)

    def is_current(self, path: Path, recording: str, stamp: str | None) -> bool:
        query = "select digest from written where name = ? and recording = ? and stamp = ?"
        digests = self.records.ask(query, self._name(path), key_of(recording), stamp)
        return bool(digests) and path.is_file() and (sha256(path),) in digests

    def wrote(self, file: str) -> bool:
        path = Path(os.path.realpath(file))
        query = "select 1 from written where name = ?"
        return path.is_relative_to(self.folder) and bool(self.records.ask(query, self._name(path)))

    def remove_others(self, recording: str, wanted: Collection[Path]) -> None:
        """Delete what earlier runs wrote for `recording` and this one does not, unless it was edited."""
        for name, digest in self.records.ask("select name, digest from written where recording = ?", key_of(recording)):
            if (path := self.folder / os.fsdecode(name)) in wanted:
                continue
            if path.is_file() and sha256(path) == digest:
                path.unlink()
                with suppress(OSError):
                    os.removedirs(path.parent)  # It stops at the folder that holds the records.
            if not path.exists():
                self.records.ask("delete from written where name = ?", name)

    def _name(self, path: Path) -> bytes:
        return os.fsencode(path.relative_to(self.folder).as_posix())
