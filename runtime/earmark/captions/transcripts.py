"""Find and open a recording's transcript."""

import json
import os
import re
from pathlib import Path

from earmark.captions.cues import Caption, Cue, TranscriptError, plain_words
from earmark.captions.subtitles import read_subtitles
from earmark.captions.whisper_json import read_whisper
from earmark.text_files import looks_like_json, read_text_file

# Ten hours of Whisper's JSON, with word times and indented, come to about a third of this.
LARGEST_TRANSCRIPT_BYTES = 100_000_000
# Those with word times first.
TIMED_SUFFIXES = (".json", ".vtt", ".srt")
# As LibriTTS, VCTK and the Montreal Forced Aligner keep them.
PLAIN_SUFFIXES = (".normalized.txt", ".txt", ".lab")
STARTS_WITH_TIMES = re.compile(r"\s*\d[\d.,:]*\s+\d[\d.,:]*(\s|$)")


def read_transcript(path: str | os.PathLike[str]) -> Caption:
    """Whisper's JSON, SRT or WebVTT, told apart by their content; or plain text, in a file that is named as such."""
    try:
        kind, cues = _parse(read_text_file(Path(path), LARGEST_TRANSCRIPT_BYTES), Path(path).suffix.lower())
    except json.JSONDecodeError as error:
        raise TranscriptError(f"transcript {path}: line {error.lineno} is not valid JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise TranscriptError(f"transcript {path}: {error}") from error
    return Caption(sorted(cues, key=lambda cue: cue.start), kind)


def find_transcript(folder: Path, recording: str, relative_folder: str, name_is_unique: bool) -> Path:
    """Where the recordings' folders are mirrored; or else directly in `folder`, as Whisper leaves them."""
    places = [folder / relative_folder, *[folder] * name_is_unique]
    names = (Path(recording).name, Path(recording).stem)
    for suffixes in (TIMED_SUFFIXES, PLAIN_SUFFIXES):
        for path in (place / (name + suffix) for place in places for name in names for suffix in suffixes):
            if os.path.isfile(path):  # noqa: PTH113
                return path
    raise TranscriptError(f"there is no transcript {places[0] / Path(recording).stem}.json, .vtt, .srt or .txt")


def _parse(text: str, suffix: str) -> tuple[str, list[Cue]]:
    has_cues = "-->" in text
    # Whisper writes an empty SRT for silence, but never an empty JSON.
    if looks_like_json(text) or (suffix == ".json" and not has_cues):
        return "json", read_whisper(text)
    if text.lstrip().startswith("WEBVTT"):
        return "vtt", read_subtitles(text, is_vtt=True)
    if has_cues or suffix not in PLAIN_SUFFIXES or not text.strip():
        return "srt", read_subtitles(text, is_vtt=False)
    # Audacity's and HTK's labels have the same extensions.
    if STARTS_WITH_TIMES.match(text):
        raise ValueError("it starts with two numbers, as a file of labels does; give the words alone")
    return "text", [Cue(0, 0, plain_words(text))]
