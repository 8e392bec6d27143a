"""Find and open a recording's transcript."""

import json
import os
import re
from pathlib import Path

from earmark.captions.cues import Caption, TranscriptError
from earmark.captions.subtitles import read_subtitles
from earmark.captions.whisper_json import read_whisper

# Ten hours of Whisper's JSON, with word times and indented, come to about a third of this.
LARGEST_TRANSCRIPT_BYTES = 100_000_000
# Those with word times first.
SUFFIXES = (".json", ".vtt", ".srt")


def read_transcript(path: str | os.PathLike[str]) -> Caption:
    """Whisper's JSON, SRT or WebVTT, told apart by their content."""
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > LARGEST_TRANSCRIPT_BYTES
            if too_large or len(data := file.read(LARGEST_TRANSCRIPT_BYTES + 1)) > LARGEST_TRANSCRIPT_BYTES:
                raise ValueError(f"it is larger than the limit of {LARGEST_TRANSCRIPT_BYTES // 10**6} MB")
        text = data.decode(json.detect_encoding(data))
        # Whisper writes an empty SRT for silence, but never an empty JSON.
        if re.match(r"\s*(\{|\[\s*[{\]])", text) or (Path(path).suffix == ".json" and "-->" not in text):
            kind, cues = "json", read_whisper(text)
        else:
            kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
            cues = read_subtitles(text, kind == "vtt")
    except UnicodeDecodeError as error:
        raise TranscriptError(f"transcript {path}: it is not UTF-8 text; save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise TranscriptError(f"transcript {path}: line {error.lineno} is not valid JSON: {error.msg}") from error
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror.lower() if isinstance(error, OSError) and error.strerror else error
        raise TranscriptError(f"transcript {path}: {cause}") from error
    return Caption(sorted(cues, key=lambda cue: cue.start), kind)


def find_transcript(folder: Path, recording: str, relative_folder: str, name_is_unique: bool) -> Path:
    """Where the recordings' folders are mirrored; or else directly in `folder`, as Whisper leaves them."""
    places = [folder / relative_folder, *[folder] * name_is_unique]
    names = [name + suffix for name in (Path(recording).name, Path(recording).stem) for suffix in SUFFIXES]
    for path in (place / name for place in places for name in names):
        if os.path.isfile(path):  # noqa: PTH113
            return path
    raise TranscriptError(f"there is no transcript {places[0] / Path(recording).stem}.json, .vtt or .srt")
