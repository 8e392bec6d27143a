"""Find each recording among the files that predictions name, which were often made in another folder or format."""

from collections import defaultdict
from functools import cache
from itertools import chain, product
from pathlib import Path

from earmark.bundle import sha256
from earmark.files import EXTENSIONS
from earmark_train.errors import DataError, listed


def match_paths(recordings: list[Path], files: list[Path], source: Path) -> list[int | None]:
    """Each recording's place in `files`. The longest common endings are paired first."""
    found: list[int | None] = [None] * len(recordings)
    left = [dict(enumerate(path.resolve() for path in side)) for side in (recordings, files)]
    # From a folder as the predictions name it to where it is, as the pairs so far show.
    moves: dict[Path, Path] = {}
    digest = cache(sha256)

    def candidates(own: set[Path], places: list[int]) -> list[int]:
        """Without other takes of the same name, such as old/1.wav for new/1.wav, where the files tell them apart."""
        reals = {place: _real(left[1][place], moves) for place in places}
        others = {place: real for place, real in reals.items() if real and real not in own}
        suffixes = {path.suffix for path in (*own, *others.values())}
        if not (others and len(suffixes) == 1 and all(map(Path.is_file, own))):
            return places
        contents = set(map(digest, own))
        return [place for place in places if place not in others or digest(others[place]) in contents]

    longest = max(len(path.parts) for side in left for path in side.values())
    for length, whole_name in product(range(longest, 0, -1), (True, False)):
        sides: dict[tuple[str, ...], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate(left):
            for index, path in paths.items():
                name = path.name if whole_name or path.suffix[1:].lower() not in EXTENSIONS else path.stem
                sides[(*path.parts[:-1], name)[-length:]][side].append(index)
        for own, named in filter(all, sides.values()):
            places = candidates({left[0][index] for index in own}, named)
            if places and len(own + places) > 2:
                names = listed([*(recordings[index] for index in own), *(files[place] for place in places)])
                raise DataError(f"{source} does not tell which prediction is for which recording, among {names}")
            if places:
                found[own[0]] = places[0]
                moves.setdefault(*_roots(left[1].pop(places[0]), left[0].pop(own[0])))
        if not all(left):
            break
    return found


def _roots(file: Path, recording: Path) -> tuple[Path, Path]:
    """Their folders, without the ending that those share."""
    pairs = zip(file.parents, recording.parents, strict=False)
    return next((first, second) for first, second in pairs if first.name != second.name or not first.name)


def _real(file: Path, moves: dict[Path, Path]) -> Path | None:
    moved = (moves[folder] / file.relative_to(folder) for folder in file.parents if folder in moves)
    return next(filter(Path.is_file, chain([file], moved)), None)
