"""What one export was asked for, and where its checkpoints come from."""

import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from earmark.bundle import fingerprint
from earmark.manifest import Source
from earmark_export.catalogue import Repository
from earmark_export.errors import CheckpointError, ConsentError, ExportError
from earmark_export.hub import download
from earmark_export.sounds import CHECKING_CLIPS, Sounds

COPY = "local copy of "

log = logging.getLogger("earmark.export")


@dataclass(frozen=True)
class Settings:
    # Folders, or a head's file, to use in place of downloads.
    copies: tuple[Path, ...] = ()
    calibrate: Path | None = None
    # Or a function that asks the user about the named repository.
    trust_remote_code: bool | Callable[[str], bool] = False
    # What a 789-input ChuckleNet head's last 21 inputs are: a learned layer over ten values, or raw values.
    prosody: Literal["learned", "raw"] | None = None
    exact: bool = False
    # How many clips each graph is judged on.
    checking_clips: int = CHECKING_CLIPS


@dataclass
class Job:
    name: str
    repositories: tuple[Repository, ...]
    settings: Settings
    sources: list[Source] = field(default_factory=list)
    _trusted: set[str] = field(default_factory=set)

    @cached_property
    def sounds(self) -> Sounds:
        return Sounds.from_folder(self.settings.calibrate) if self.settings.calibrate else Sounds.packaged()

    def locate(self, repository: Repository, also_in: Path | None = None, weights: bool = True) -> Path:
        """A copy that the user named or that lies in `also_in`, or else a download. The manifest says which."""
        if copy := self._named_copy(repository):
            # A copy may be anything, so it does not get the published model's name.
            source = Source(COPY + repository.name, fingerprint(copy), repository.licence)
        elif also_in and (copy := find_copy(repository, (also_in,))):
            return copy
        else:
            log.info("fetching %s", repository.name)
            copy = download(repository, weights)
            source = Source(repository.name, copy.name, repository.licence)
        if source not in self.sources:
            self.sources.append(source)
        return copy

    def would_use(self, sources: tuple[Source, ...]) -> bool:
        """Whether these are the very checkpoints that an export would find now. None is read."""
        named = {source.repository.removeprefix(COPY) for source in sources}
        for repository in self.repositories:
            # One that came inside another is no source of its own.
            if repository.name in named or self._named_copy(repository):
                self.locate(repository)
        return set(self.sources) == set(sources)

    def trusts(self, name: str) -> bool:
        """The user is asked once."""
        trust = self.settings.trust_remote_code
        if name in self._trusted or (trust(name) if callable(trust) else trust):
            self._trusted.add(name)
        return name in self._trusted

    def require_trust(self, name: str) -> None:
        if not self.trusts(name):
            raise ConsentError(f"exporting runs Python code from {name}; to allow that, pass --trust-remote-code")

    def _named_copy(self, repository: Repository) -> Path | None:
        standing = [Path(place) for place in os.environ.get("EARMARK_FROM", "").split(os.pathsep) if place]
        return find_copy(repository, self.settings.copies) or find_copy(repository, tuple(standing))


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise CheckpointError(f"{path} is not JSON: {error}") from error
    return content if isinstance(content, dict) else {}


def find_copy(repository: Repository, places: tuple[Path, ...]) -> Path | None:
    """Each place may be the copy, or hold it under the repository's name."""
    short = repository.name.rpartition("/")[2]
    for place in places:
        named = [place / name for name in (repository.name, short, short.replace("-", "_"))]
        if folder := next((folder for folder in named if folder.is_dir()), None):
            return folder
    return next((place for place in places if _is_copy(repository, place)), None)


def check_copies(repositories: tuple[Repository, ...], places: tuple[Path, ...]) -> None:
    """A place that holds nothing of use is a mistake, and a download must not paper over it."""
    for place in places:
        if not any(find_copy(repository, (place,)) for repository in repositories):
            names = ", ".join(repository.name for repository in repositories)
            raise ExportError(f"{place} {'holds no copy of' if place.exists() else 'does not exist; expected'} {names}")


def _is_copy(repository: Repository, place: Path) -> bool:
    if place.is_file():
        return repository.loose_head
    if repository.marker:
        return (place / repository.marker).is_file()
    model_type = str(read_json(place / "config.json").get("model_type", "")).lower()
    return bool(repository.model_type and model_type.startswith(repository.model_type))
