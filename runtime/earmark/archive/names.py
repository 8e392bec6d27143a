"""Name the files that are written for each recording, so that no two collide."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from earmark.files import fixed_folder

# File systems allow 255; the rest is for suffixes.
LONGEST_STEM_BYTES = 200
UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)


def stems_of(files: Sequence[str], given: Iterable[str]) -> dict[str, str]:
    """Each file's path below the folder that all `given` paths share, without its extension.

    Where that is not enough, even on a disk that ignores case, the extension stays, and then a hash is added.
    """
    levels = zip(*map(_parts, {fixed_folder(path) for path in given}), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def stem(file: str, attempt: int) -> str:
        parts = _parts(file)
        *folders, name = parts[min(shared, len(parts) - 1) :]
        if not shared and folders:  # Several drives.
            folders[0] = safe_name(folders[0])
        name = Path(name).stem if attempt == 0 else name if attempt == 1 else f"{name}-{_hash('/'.join(parts))}"
        return "/".join([*folders, _shortened(name)])

    stems = {file: stem(file, 0) for file in files}
    for attempt in (1, 2):
        counts = Counter(map(_folded, stems.values()))
        stems |= {file: stem(file, attempt) for file, taken in stems.items() if counts[_folded(taken)] > 1}
    return stems


def safe_name(text: str) -> str:
    """A label as one folder's name, on any system."""
    safe = UNSAFE_IN_NAMES.sub("_", text)
    return _shortened(text if text and safe == text else f"{safe}-{_hash(text)}")


def _parts(path: str | Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts  # noqa: PTH100


def _shortened(name: str) -> str:
    encoded = os.fsencode(name)
    if len(encoded) <= LONGEST_STEM_BYTES:
        return name
    return f"{encoded[: LONGEST_STEM_BYTES - 9].decode(errors='ignore')}-{_hash(name)}"


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()
