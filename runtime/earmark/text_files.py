"""Read a text file that a user hands in."""

import json
import os
import re
from pathlib import Path


def read_text_file(path: Path, largest_bytes: int, save_as: str = "UTF-8") -> str:
    """Raise a ValueError that gives the cause alone, if the file cannot be read."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > largest_bytes
            # A pipe states no size.
            if too_large or len(data := file.read(largest_bytes + 1)) > largest_bytes:
                raise ValueError(f"it is larger than the limit of {largest_bytes // 10**6} MB")
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 text; save it as {save_as}") from error
    except OSError as error:
        raise ValueError(str(error.strerror or error).lower()) from error


def looks_like_json(text: str) -> bool:
    """An object, or a list of them. `[laughs] Yes` is none."""
    return bool(re.match(r"\s*(\{|\[\s*[{\]])", text))
