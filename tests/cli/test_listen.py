import io
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import earmark as library
from earmark import microphone
from earmark.pcm import read_pcm
from earmark.writers.records import event_record
from tests.cli.labelling import RATE, SAMPLE, earmark, records, sample_samples, start

SAMPLES = sample_samples()[: 6 * RATE]


def saved(subtype, kind="RAW", endian="FILE", samples=SAMPLES, rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples / 32_768 if subtype == "FLOAT" else samples, rate, subtype, endian, kind)
    return file.getvalue()


class Trickle(io.BytesIO):
    def read1(self, _):
        return self.read(1001)


@pytest.mark.parametrize(
    ("encoding", "subtype", "endian", "scale"),
    [("s16le", "PCM_16", "LITTLE", 1), ("s16be", "PCM_16", "BIG", 1), ("s24le", "PCM_24", "LITTLE", 2**16),
     ("s32le", "PCM_32", "LITTLE", 2**16), ("f32le", "FLOAT", "LITTLE", 2**-15)],
)  # fmt: skip
def test_reads_that_split_a_sample_lose_nothing(encoding, subtype, endian, scale):
    stereo = np.stack([SAMPLES, SAMPLES[::-1]], axis=1)
    blocks, _ = read_pcm(Trickle(saved(subtype, "RAW", endian, stereo) + b"\0"), RATE, 2, encoding)
    np.testing.assert_array_equal(np.concatenate(list(blocks)), stereo.astype(float) * scale)


def test_a_wav_header_is_believed_but_not_its_length():
    wav = bytearray(saved("PCM_16", "WAV", rate=44_100))
    wav[4:8] = wav[40:44] = bytes(4)
    blocks, rate = read_pcm(Trickle(wav), RATE, 2, "f32le")
    assert rate == 44_100
    np.testing.assert_array_equal(np.concatenate(list(blocks)), SAMPLES[:, None])


def test_without_low_latency_it_gives_the_events_of_label():
    found = records("listen", "-", "--no-low-latency", stdin=sample_samples().tobytes())
    assert sorted(found, key=lambda event: (event["start"], event["end"])) == records("label", SAMPLE)[0]["events"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "message"),
    [
        (["-"], SAMPLE.read_bytes()[:99], 1, "earmark label /dev/stdin"),
        (["-"], saved("FLOAT", "WAV")[:999], 1, "send raw samples"),
        (["-", "--encoding", "f32le"], b"\xff" * 999, 1, "NaN"),
        (["-", "--rate", 100], b"", 2, "from 4000 to 768000"),
        (["-", "--only", "giggle"], b"", 2, "giggle"),
        ([SAMPLE], b"", 2, "earmark label"),
    ],
    ids=["flac", "float wav", "nan", "rate", "label", "file"],
)
def test_wrong_input_is_refused(arguments, stdin, status, message):
    assert message in earmark("listen", *arguments, stdin=stdin, status=status).stderr


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_events_come_while_the_pipe_is_open_and_ctrl_c_reports_the_one_under_way():
    process = start("listen", "--only", "speech", "-f", "jsonl", stdin=subprocess.PIPE)
    process.stdin.write(sample_samples()[: 12 * RATE].tobytes())
    process.stdin.flush()
    ends = [json.loads(process.stdout.readline())["end"] for _ in range(2)]
    # Once this is written, all but a pipe's worth of it has been read.
    process.stdin.write(
        sample_samples()[12 * RATE : 14 * RATE].tobytes() + sample_samples()[10 * RATE : 14 * RATE].tobytes()
    )
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert ends == [pytest.approx(3.15, abs=0.3), pytest.approx(8.1, abs=0.3)]
    assert json.loads(process.stdout.readlines()[-1])["end"] > 10
    assert process.communicate()[1] == b""


@pytest.fixture
def fake_microphone(monkeypatch):
    """It gives six seconds at once, in one buffer that it reuses as PortAudio does, and is then unplugged."""

    @contextmanager
    def input_stream(rate, size, callback, device, channels, dtype):
        buffer = np.zeros((size, channels), dtype)
        for block in SAMPLES.reshape(-1, size, 1):
            buffer[:] = block / 32_768
            callback(buffer, size, None, None)
        yield

    def query_devices(device=None, kind=None):
        if device not in (None, 1):
            raise ValueError(f"No input device matching {device!r}")
        devices = [{"name": "Speaker", "max_input_channels": 0}, {"name": "Mic", "max_input_channels": 1}]
        return devices[1] | {"default_samplerate": float(RATE)} if kind else devices

    fake = SimpleNamespace(
        InputStream=input_stream, query_devices=query_devices, PortAudioError=type("E", (Exception,), {})
    )
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    monkeypatch.setattr(microphone, "LONGEST_WAIT_SECONDS", 0.01)


def test_the_microphone(fake_microphone, monkeypatch):
    assert earmark("listen", "--list").stdout == "1  Mic\n"
    assert "No input device matching 'Studio'" in earmark("listen", "Studio", status=1).stderr
    result = earmark("listen", 1, "-f", "jsonl", status=1)
    first = next(library.load().stream([SAMPLES], RATE, low_latency=True))
    assert json.loads(result.stdout.splitlines()[0]) == event_record(first)
    assert "stopped giving sound" in result.stderr
    monkeypatch.setattr(microphone, "LONGEST_BACKLOG_SECONDS", 5)
    assert "fallen 5 s behind" in earmark("listen", "default", status=1).stderr


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert '".[listen]"' in earmark("listen", "default", status=1).stderr
