"""What the tests of the labelling commands share."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil
import soundfile
from typer.testing import CliRunner

from earmark_cli.main import app

SAMPLE = Path(__file__).parents[2] / "samples" / "sample.flac"
RATE = 16_000
COMMAND = [sys.executable, "-m", "earmark_cli"]


@cache
def sample_samples():
    samples, rate = soundfile.read(SAMPLE, dtype="int16")
    assert rate == RATE
    return samples


def write_clip(path, start=0.0, seconds=2.0):
    """A piece of the sample, which opens with speech."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(
            file, sample_samples()[round(start * RATE) : round((start + seconds) * RATE)], RATE, format="WAV"
        )
    return path


def write_archive(folder, count):
    """Short clips that differ. Padding makes them look like enough work for worker processes, at no cost."""
    for index, start in enumerate(np.linspace(0, 16, count)):
        path = write_clip(Path(folder, f"part{index % 3}", f"{index:04}.wav"), start, 1.5)
        with path.open("ab") as file:
            file.write(b"JUNK" + (200_000).to_bytes(4, "little") + bytes(200_000))
    return Path(folder)


def earmark(*arguments, status=0, stdin=None):
    """Run a command in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def records(*arguments, **options):
    return [json.loads(line) for line in earmark(*arguments, "--format", "jsonl", **options).stdout.splitlines()]


def start(*arguments, **options):
    """Run a command in a process group of its own, as a shell would."""
    # Tests that were started in the background have Ctrl-C ignored, and would pass that on.
    reset = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if os.name == "posix" else None
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": reset} | options
    return psutil.Popen([*COMMAND, *map(str, arguments)], start_new_session=True, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_some_results(folder):
    """The resume file's log grows by a page or two for each result."""
    return any(path.stat().st_size > 150_000 for path in Path(folder).glob(".earmark*-wal"))


def visible_files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
