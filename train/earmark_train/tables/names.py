"""Names as people type them: of columns, labels and splits."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from earmark import OptionError

# What a column may be called, the preferred name first.
ROLES = {
    "path": (
        "path", "file", "filename", "file_name", "filepath", "file_path", "audio", "audio_path", "audio_file",
        "begin_path", "begin_file", "clip", "recording",
    ),
    "label": ("label", "labels", "class", "category", "event_label", "annotation", "common_name", "species"),
    "score": ("score", "rating", "confidence"),
    "start": ("start", "onset", "begin", "start_time", "begin_time"),
    "end": ("end", "offset", "stop", "end_time"),
    "group": ("group", "speaker", "speaker_id", "client_id"),
    "split": ("split", "subset"),
    "fold": ("fold",),
    "family": ("family",),
    "language": ("language", "lang", "locale"),
    "prompt": ("prompt", "prompt_id"),
}  # fmt: skip
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u00ad"))
SECONDS = re.compile(r"_?[(\[](s|sec|seconds)[)\]]$|_(s|sec|seconds)$")


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """The same for `Frustrated Groan` and `frustrated_groan`."""
    plain = unicodedata.normalize("NFKC", name).translate(INVISIBLE).strip().casefold()
    return re.sub(r"[\s_-]+", "_", plain.removesuffix(".") or plain)


def column_key(name: str) -> str:
    return SECONDS.sub("", key_of(name.strip().strip("#*: \"'")))


def read_folds(pairs: Iterable[str]) -> dict[str, str]:
    """Options of the form OLD=NEW."""
    folds = {}
    for pair in pairs:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not (old and new):
            raise OptionError(f"a fold is written OLD=NEW, not {pair!r}")
        folds[old] = new
    return folds
