"""What `label`, `classify` and `embed` read, print and refuse."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import soundfile

import earmark as library
from earmark.decode import Decoder
from earmark.writers.formats import FORMATS
from earmark.writers.records import event_record
from tests.cli.labelling import COMMAND, RATE, SAMPLE, earmark, records, sample_samples, write_clip

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names, links or pipes")
KINDS = ["ast", "bursts", "burst-classifier", "blend", "laughter"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(*arguments, **options):
    return [Path(record["file"]).as_posix() for record in records("label", *arguments, **options)]


def test_table_jsonl_and_csv_hold_the_events_of_the_library():
    events = [event_record(event) for event in library.load().label(SAMPLE).events]
    assert len(events) > 4
    duration = round(soundfile.info(SAMPLE).duration, 3)
    assert records("label", SAMPLE) == [{"file": str(SAMPLE), "duration": duration, "events": events}]
    rows = list(csv.DictReader(io.StringIO(earmark("label", SAMPLE, "-f", "csv").stdout)))
    assert rows == [{"file": str(SAMPLE)} | {key: str(value) for key, value in event.items()} for event in events]
    result = earmark("label", SAMPLE)
    assert [line.split()[-1] for line in result.stdout.splitlines()[2:-1]] == [event["label"] for event in events]
    assert result.stderr == ""


def test_classify_gives_the_best_labels_first():
    clip = write_clip("a.wav")
    scores = records("classify", clip, "--top", 3)[0]["scores"]
    assert [score["label"] for score in scores] == [score.label for score in library.load().classify(clip).top(3)]
    assert scores[0]["label"] == "speech"
    assert earmark("classify", clip, "-f", "csv").stdout.startswith("file,label,family,score\na.wav,speech,speech,")
    assert "speech" in earmark("classify", clip).stdout.splitlines()[1]


@pytest.mark.parametrize("command", ["label", "classify", "embed", "listen"])
def test_help_has_examples(command):
    assert f"Examples:\n    earmark {command}" in earmark(command, "--help").stdout


@pytest.mark.parametrize("command", ["label", "classify", "embed"])
def test_each_bad_file_fails_alone_with_one_line(command):
    good = write_clip("good.wav")
    Path("empty.wav").touch()
    Path("text.mp3").write_text("Not sound at all.\n" * 50)
    Path("corrupt.wav").write_bytes(good.read_bytes()[:20])
    Path("folder").mkdir()
    bad = ["missing.wav", "empty.wav", "text.mp3", "corrupt.wav", "folder", "*.ogg"]
    result = earmark(command, *bad[:3], good, *bad[3:], "-f", "jsonl", status=1)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert found.pop(3) == records(command, good)[0]
    assert [list(record) for record in found] == [["file", "error"]] * 6
    *lines, summary = result.stderr.splitlines()
    assert lines == [f"earmark: {name}: {record['error']}" for name, record in zip(bad, found, strict=True)]
    for line, cause in zip(
        lines, ["no such", "empty", "not an audio", "corrupt", "no recordings", "matches"], strict=True
    ):
        assert cause in line.rpartition(": ")[2]
    assert summary.startswith("earmark: 6 of 7 files failed: ")


def test_a_truncated_file_gives_what_could_be_read_and_says_so():
    path = write_clip("cut.wav", seconds=8)
    path.write_bytes(path.read_bytes()[: 44 + 2 * RATE * 3])
    result = earmark("label", path, "-f", "jsonl")
    assert json.loads(result.stdout)["events"][0]["label"] == "speech"
    assert result.stderr == "earmark: cut.wav: truncated: only the first 3.0 s could be read\n"


@pytest.mark.parametrize(
    ("channels", "rate", "message"), [(65, RATE, "65 channels; the limit is 64"), (1, 3999, "from 4000 to 768000")]
)
@pytest.mark.parametrize("flags", [[], ["--per-channel"]])
def test_files_past_the_limits_are_refused(channels, rate, message, flags):
    soundfile.write("odd.wav", np.zeros((4000, channels), np.int16), rate)
    assert message in earmark("label", "odd.wav", *flags, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("label a.wav --only giggle", "no label or family 'giggle'"),
        ("label a.wav --only ,", "no label or family"),
        ("label a.wav --threshold 7", "from 0 to 1"),
        ("label a.wav --format xml", "xml"),
        ("label a.wav -m voice -m voice", "twice"),
        ("label a.wav -m voice -m voice --head nose", "nose"),
        ("label a.wav b.wav -f srt", "give --output a folder"),
        ("label a.wav b.wav -o all.srt", "give --output a folder"),
        ("label a.wav -f csv -o .", "is a folder"),
        ("label a.wav -f text", "needs --transcript"),
        ("label a.wav -f raven --transcript a.srt", "no place for a caption"),
        ("label a.wav b.wav --transcript a.srt", "a folder of transcripts"),
        ("label a.wav -f csv --explain", "--explain needs"),
        ("label a.wav -f csv -o a.wav --overwrite", "one of the recordings"),
        ("label -", "is empty"),
        ("classify a.wav -o out.srt", "does not write srt"),
        ("classify a.wav --top 0", "--top"),
    ],
)
def test_a_wrong_call_has_status_2_and_writes_nothing(arguments, message):
    write_clip("a.wav")
    result = earmark(*arguments.split(), status=2)
    assert message in result.stderr
    assert (result.stdout, [path.name for path in Path().iterdir()]) == ("", ["a.wav"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "earmark.writers.parquet", raising=False)
    monkeypatch.delattr("earmark.writers.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert '".[parquet]"' in earmark("label", SAMPLE, "-o", "out.parquet", status=1).stderr


def test_folders_and_patterns():
    for name in ("d/b.wav", "d/a.WAV", "d/sub/deep/c.flac", "d/.hidden/x.wav", "d/._a.wav", "d/take [1].wav"):
        write_clip(name, seconds=0.1)
    Path("d/notes.txt").write_text("no recording")
    everything = ["d/a.WAV", "d/b.wav", "d/take [1].wav", "d/sub/deep/c.flac"]
    assert names("d") == names("d/**") == everything
    assert sorted(names("d/*")) == sorted(names("d/**/*")) == sorted(everything)
    assert names("**/*.flac") == ["d/sub/deep/c.flac"]
    assert names("d/take [1].wav") == ["d/take [1].wav"]
    assert names("d/b.wav", "d", "./d/b.wav") == ["d/b.wav", "d/a.WAV", *everything[2:]]


@pytest.mark.parametrize(
    "text",
    ["a b.wav\né.wav\n", "\ufeffa b.wav\r\n\r\né.wav", "a b.wav\0é.wav\0", '"a b.wav"\n é.wav \n', "a b.wav\ré.wav"],
)
def test_a_list_on_standard_input(text):
    expected = [write_clip(name, seconds=0.1).name for name in ("a b.wav", "é.wav")]
    assert names("-", stdin=text.encode()) == expected


def test_audio_in_place_of_a_list_is_refused():
    assert "/dev/stdin" in earmark("label", "-", stdin=SAMPLE.read_bytes(), status=2).stderr


@posix_only
def test_audio_through_a_pipe():
    output = subprocess.check_output([*COMMAND, "label", "/dev/stdin", "-f", "jsonl"], input=SAMPLE.read_bytes())
    assert json.loads(output)["events"] == records("label", SAMPLE)[0]["events"]


@posix_only
def test_symlink_loops_and_named_pipes_in_a_folder():
    write_clip("d/sub/a.wav", seconds=0.1)
    write_clip("outside.wav", seconds=0.1)
    for link, target in {"d/again": ".", "d/sub/up": "..", "d/above": "..", "d/self.wav": "self.wav"}.items():
        Path(link).symlink_to(target)
    os.mkfifo("d/pipe.wav")
    looped, found = records("label", "d", status=1)
    assert (looped["file"], found["file"]) == ("d/self.wav", "d/sub/a.wav")
    assert "symbolic links" in looped["error"]
    assert names("d/**/a.wav") == ["d/sub/a.wav"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_unicode_and_very_long_names():
    odd = ["笑い 😀.wav", "e\u0301.wav", "\u00e9.wav", "line\nbreak.wav", "\x1b[2Jwipe.wav", os.fsdecode(b"\xff.wav")]
    odd += ["x" * 250 + "1.wav", "x" * 250 + "2.wav", "語" * 83 + ".wav", "/".join(["y" * 200] * 8) + "/deep.wav"]
    for name in odd:
        write_clip(Path("d", name))
    assert sorted(names("d")) == sorted(f"d/{name}" for name in odd)
    table = earmark("label", "d").stdout
    assert "笑い 😀.wav" in table
    assert "\x1b" not in table
    earmark("label", "d", "-f", "raven", "-o", "tables", "--clips", "clips", "--only", "speech")
    assert len(list(Path("tables").rglob("*.txt"))) == len(list(Path("clips").rglob("*.wav"))) == len(odd)
    earmark("label", "d", "-o", "z" * 247 + ".parquet")
    assert len(set(pyarrow.parquet.read_table("z" * 247 + ".parquet")["file"].to_pylist())) == len(odd)


def test_only_takes_families_and_labels_with_commas(bundles):
    assert {e["label"] for e in records("label", SAMPLE, "--only", "SPEECH")[0]["events"]} == {"speech"}
    call = ("label", SAMPLE, "-m", bundles["ast"], "--threshold", 0, "--only", "sound 1,of a kind, Sound 2, of a kind")
    found = records(*call, "--only", "Speech")[0]["events"]
    assert {event["label"] for event in found} == {"Sound 1, of a kind", "Sound 2, of a kind", "Speech"}


def untagged(items, **tags):
    chosen = [item for item in items if all(item[key] == value for key, value in tags.items())]
    return [{key: value for key, value in item.items() if key not in tags} for item in chosen]


@pytest.mark.parametrize(("command", "field"), [("label", "events"), ("classify", "scores")])
def test_several_models_share_one_decoding(command, field, bundles, monkeypatch):
    models = {"voice": "voice", "laughter": bundles["laughter"], "blend": bundles["blend"]}
    alone = {name: records(command, SAMPLE, "-m", model)[0][field] for name, model in models.items()}
    decodings, parts = [], Decoder.parts
    monkeypatch.setattr(Decoder, "parts", lambda self: decodings.append(self) or parts(self))
    (record,) = records(command, SAMPLE, *(part for model in models.values() for part in ("-m", model)))
    assert len(decodings) == 1
    assert {name: untagged(record[field], model=name) for name in models} == alone


def test_only_and_head_go_to_the_models_that_have_them(bundles):
    (record,) = records(
        "label", SAMPLE, "-m", "voice", "-m", bundles["blend"], "--head", "big", "--only", "speech,blend"
    )
    assert {(e["model"], e["label"]) for e in record["events"]} == {("voice", "speech"), ("blend", "blend_big")}


def test_per_channel_labels_each_side_of_a_call():
    sides = [sample_samples()[: 8 * RATE], sample_samples()[8 * RATE : 16 * RATE]]
    soundfile.write("call.wav", np.stack(sides, axis=1), RATE)
    (record,) = records("label", "call.wav", "--per-channel")
    for channel, start in ((1, 0), (2, 8)):
        alone = records("label", write_clip("side.wav", start, 8))[0]["events"]
        assert untagged(record["events"], channel=channel) == alone != []
    assert earmark("label", "call.wav", "--per-channel", "-f", "csv").stdout.splitlines()[0].endswith(",score,channel")


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_with_each_kind_of_model(kind, bundles):
    clip = write_clip("a.wav", 3, 2)
    call = ("label", clip, "-m", bundles[kind], "--threshold", 0)
    label = records(*call, "--explain")[0]
    assert all(span["top"] for span in label["events"] + label.get("dropped", []))
    for name in FORMATS.keys() - {"npz", "text"}:
        earmark(*call, "-f", name, "-o", f"{name}.out", "--clips", "clips")
        assert Path(f"{name}.out").stat().st_size or not label["events"]
    assert len(list(Path("clips").rglob("*.wav"))) == len(label["events"])
    assert records("classify", clip, "-m", bundles[kind])[0]["scores"]


def test_embed_writes_vectors_with_their_names():
    files = [str(write_clip(name, start)) for name, start in (("a.wav", 0), ("笑.wav", 4))]
    vectors = np.stack([library.load().embed(file) for file in files])
    for name in ("v.npz", "v.parquet", "v.csv", "v.jsonl"):
        earmark("embed", files[0], "missing.wav", files[1], "-o", name, status=1)
    stored, table = np.load("v.npz"), pyarrow.parquet.read_table("v.parquet").to_pydict()
    rows = list(csv.reader(Path("v.csv").read_text("utf-8").splitlines()))[1:]
    lines = [json.loads(line) for line in Path("v.jsonl").read_text().splitlines()][::2]
    for found_files, found_vectors in [
        (stored["files"].tolist(), stored["embeddings"]),
        (table["file"], table["embedding"]),
        ([row[0] for row in rows], [row[1:] for row in rows]),
        ([line["file"] for line in lines], [line["embedding"] for line in lines]),
    ]:
        assert found_files == files
        np.testing.assert_array_equal(np.array(found_vectors, np.float32), vectors)


def test_binary_formats_pass_through_a_pipe():
    clip = write_clip("a.wav")
    npz = subprocess.check_output([*COMMAND, "embed", clip, "-f", "npz"])
    assert np.load(io.BytesIO(npz))["files"].tolist() == ["a.wav"]
    parquet = subprocess.check_output([*COMMAND, "label", clip, "-f", "parquet"])
    assert pyarrow.parquet.read_table(io.BytesIO(parquet))["label"][0].as_py() == "speech"
