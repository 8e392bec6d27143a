"""`--output` and `--clips`: what is done again, and what is never lost."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark.archive.job import Job
from earmark.archive.records import Records
from earmark.audio import read_samples
from earmark.bundle import BUILT_IN
from tests.cli.labelling import RATE, SAMPLE, earmark, records, sample_samples, visible_files, write_clip
from tests.runtime.encoding import encode


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["d/x/a.wav", "d/y/a.wav", "d/b.wav"]):
        write_clip(name, 5 * index)


@pytest.fixture
def worked_on(monkeypatch):
    """Run a command, and give the files that it really labelled."""
    files, run = [], Job.run
    monkeypatch.setattr(
        Job, "run", lambda job, file, *rest: files.append(Path(file).as_posix()) or run(job, file, *rest)
    )

    def command(*arguments, **options):
        files.clear()
        earmark("label", *arguments, **options)
        return sorted(files)

    return command


def test_only_new_changed_and_failed_files_are_done_again(worked_on):
    Path("d/bad.wav").write_text("no sound")
    call = ("d", "-o", "out.jsonl")
    assert len(worked_on(*call, status=1)) == 4
    assert worked_on(*call, status=1) == ["d/bad.wav"]
    before = Path("d/b.wav").stat()
    write_clip("d/b.wav", 3)
    if os.name == "posix":  # As `cp -p` or `rsync` would leave it: of the same size and age.
        os.utime("d/b.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    write_clip("d/bad.wav")
    write_clip("d/new.wav")
    Path("d/y/a.wav").unlink()
    assert worked_on(*call) == ["d/b.wav", "d/bad.wav", "d/new.wav"]
    assert Path("out.jsonl").read_text() == earmark("label", "d", "-f", "jsonl").stdout


@pytest.mark.parametrize("setting", ["--threshold 0.9", "--only cough", "--per-channel", "--exact", "--explain"])
def test_a_changed_setting_is_done_again(setting, worked_on):
    worked_on("d", "-o", "out.jsonl")
    assert len(worked_on("d", "-o", "out.jsonl", *setting.split())) == 3
    assert Path("out.jsonl").read_text() == earmark("label", "d", "-f", "jsonl", *setting.split()).stdout


def test_a_changed_model_is_done_again_but_threads_and_format_change_nothing(worked_on):
    manifest = shutil.copytree(BUILT_IN / "voice", Path("mine")) / "manifest.json"
    worked_on("d", "-m", "mine", "-f", "srt", "-o", "out")
    assert worked_on("d", "-m", "mine", "-f", "vtt", "-o", "out", "--threads", 1) == []
    manifest.write_text(manifest.read_text().replace('"speech"', '"talk"'))
    assert len(worked_on("d", "-m", "mine", "-f", "srt", "-o", "out")) == 3
    assert "(talk)" in Path("out/x/a.srt").read_text()


def test_a_users_file_is_replaced_only_on_request(worked_on):
    mine = Path("out.csv")
    mine.write_text("my notes")
    assert "--overwrite" in earmark("label", "d", "-o", mine, status=1).stderr
    assert (mine.read_text(), sorted(map(str, Path().iterdir()))) == ("my notes", ["d", "out.csv"])
    earmark("label", "d", "-o", mine, "--overwrite")
    mine.write_text(edited := mine.read_text().replace("speech", "corrected"))
    assert worked_on("d", "-o", mine, "--threshold", 0.5, status=1) == []
    assert mine.read_text() == edited


def test_a_file_that_appears_during_the_run_is_kept(monkeypatch):
    run = Job.run
    monkeypatch.setattr(Job, "run", lambda *arguments: Path("out.csv").write_text("mine") and run(*arguments))
    assert "--overwrite" in earmark("label", "d", "-o", "out.csv", status=1).stderr
    assert Path("out.csv").read_text() == "mine"


def test_corrected_annotations_survive_a_second_run():
    call = ("label", "d", "-f", "textgrid", "-o", "d")
    earmark(*call)
    Path("d/b.TextGrid").write_text("corrected")
    first = Path("d/x/a.TextGrid").read_text()
    assert "b.TextGrid exists" in earmark(*call, "--only", "sneeze", status=1).stderr
    assert Path("d/b.TextGrid").read_text() == "corrected"
    assert Path("d/x/a.TextGrid").read_text() != first


def test_equal_names_do_not_collide():
    for name in ("d/b.flac", "d/B.ogg", "d/b.wav.mp3"):
        write_clip(name)
    earmark("label", "d/x", "d/y/a.wav", "d/[bB]*", "-f", "srt", "-o", "out")
    written = visible_files("out")
    assert len({name.casefold() for name in written}) == 6
    for folder in "xy":
        assert written[f"{folder}/a.srt"].decode() == earmark("label", f"d/{folder}/a.wav", "-f", "srt").stdout
    assert written["x/a.srt"] != written["y/a.srt"]


def test_equal_names_from_two_runs_do_not_collide():
    earmark("label", "d/x", "-f", "srt", "-o", "out")
    before = visible_files("out")
    assert "another recording" in earmark("label", "d/y", "-f", "srt", "-o", "out", status=1).stderr
    assert visible_files("out") == before


def test_one_recording_goes_to_a_file_or_a_folder():
    for output in ("one.vtt", "folder", "v1.0/"):
        earmark("label", "d/b.wav", "-f", "vtt", "-o", output)
    assert Path("one.vtt").read_text() == Path("folder/b.vtt").read_text() == Path("v1.0/b.vtt").read_text()
    earmark("label", "missing.wav", "-o", "none.vtt", status=1)
    assert not Path("none.vtt").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs links, devices and modes")
def test_links_devices_and_permissions_are_respected():
    Path("link.csv").symlink_to("real.csv")
    earmark("label", "d", "-o", "link.csv")
    Path("real.csv").chmod(0o600)
    earmark("label", "d", "-o", "link.csv", "--only", "sneeze")
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
    assert earmark("label", "d", "-o", os.devnull).stdout == ""


def test_records_that_are_locked_newer_or_corrupt_are_refused():
    call, path = ("label", "d", "-f", "srt", "-o", "out"), Path("out/.earmark.resume")
    earmark(*call)
    with closing(Records(path)):
        assert "another run" in earmark(*call, status=1).stderr
    with closing(sqlite3.connect(path)) as database:
        database.execute("pragma user_version = 99")
    assert "upgrade earmark" in earmark(*call, status=1).stderr
    path.write_text("no database" * 100)
    assert "is corrupt" in earmark(*call, status=1).stderr


def test_records_of_format_1_still_say_which_files_are_earmarks():
    Path("out").mkdir()
    Path("out/b.srt").write_text("abc")
    digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    with closing(sqlite3.connect("out/.earmark.resume", isolation_level=None)) as database:
        database.execute("pragma user_version = 1")
        database.execute("create table results (recording blob primary key, stamp text, report text)")
        database.execute("create table written (name blob, digest text, recording blob, stamp text)")
        database.execute(
            "insert into written values (?, ?, ?, null)", (b"b.srt", digest, bytes(Path.cwd() / "d/b.wav"))
        )
    earmark("label", "d", "-f", "srt", "-o", "out")
    assert "(speech)" in Path("out/b.srt").read_text()


@pytest.mark.parametrize(
    ("subtype", "channels", "flags"),
    [("PCM_16", 1, []), ("PCM_24", 2, ["--per-channel"]), ("FLOAT", 6, []), ("PCM_U8", 2, [])],
)
def test_clips_hold_the_recordings_own_samples(subtype, channels, flags):
    rate, mono = 3 * RATE, np.repeat(sample_samples()[: 10 * RATE], 3) / 32_768
    soundfile.write("a.wav", mono[:, None] * np.linspace(1, 0.6, channels), rate, subtype)
    whole = soundfile.read("a.wav", always_2d=True)[0]
    events = records("label", "a.wav", "--clips", "clips", *flags)[0]["events"]
    assert len(visible_files("clips")) == len(events) > 2
    for event in events:
        side = f"_ch{event['channel']}" if flags else ""
        name = f"clips/{event['label']}/a{side}_{round(event['start'] * 1000):08}-{round(event['end'] * 1000):08}.wav"
        clip, clip_rate = soundfile.read(name, always_2d=True)
        expected = whole[round(event["start"] * rate) : round(event["end"] * rate)]
        assert clip_rate == rate
        np.testing.assert_array_equal(clip, expected[:, [event["channel"] - 1]] if flags else expected)


def test_clips_follow_the_settings_and_are_never_taken_for_recordings():
    shutil.copy(SAMPLE, "d")
    first = records("label", "d", "--clips", "d/clips")
    cut = visible_files("d/clips")
    assert records("label", "d", "--clips", "d/clips") == first
    assert visible_files("d/clips") == cut
    edited = next(name for name in cut if not name.startswith("speech/"))
    Path("d/clips", edited).write_bytes(b"trimmed by hand")
    earmark("label", "d", "--clips", "d/clips", "--only", "speech")
    assert set(visible_files("d/clips")) == {edited, *(name for name in cut if name.startswith("speech/"))}
    assert "--overwrite" in earmark("label", "d", "--clips", "d/clips", status=1).stderr
    assert Path("d/clips", edited).read_bytes() == b"trimmed by hand"


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 2), (22_050, 1)])
def test_a_clip_may_span_two_joined_files_of_different_kinds(rate, channels):
    speech = sample_samples()[RATE : 3 * RATE] / 32_768
    parts = [encode(Path("a.aac"), speech, 44_100, "aac"), encode(Path("b.aac"), [speech] * channels, rate, "aac")]
    Path("joined.aac").write_bytes(b"".join(part.read_bytes() for part in parts))
    call = ("label", "joined.aac", "--only", "speech", "--threshold", "0.01", "--clips", "clips")
    (event,) = records(*call)[0]["events"]
    (clip,) = (read_samples(Path("clips", name)) for name in visible_files("clips"))
    expected = read_samples("joined.aac")[round(event["start"] * RATE) : round(event["end"] * RATE)]
    assert event["end"] > 3 and len(clip) == pytest.approx(len(expected), abs=8)
    assert np.corrcoef(clip[3 * RATE : 4 * RATE], expected[3 * RATE : 4 * RATE])[0, 1] > 0.9


def test_a_run_says_what_it_wrote_and_takes_a_format_in_any_case():
    write_clip("one/a.wav")
    count = len(records("label", "one")[0]["events"])
    said = earmark("label", "one/a.wav", "--format", "Audacity", "--output", "marks.txt").stderr
    assert said == f"earmark: wrote {count} event{'s' * (count != 1)} as audacity to {Path('marks.txt').resolve()}\n"
    assert "wrote 0 events as table" in earmark("label", "one", "--threshold", "1", "--output", "none.txt").stderr
    assert "wrote the results of 1 file as csv" in earmark("classify", "one", "--output", "scores.csv").stderr
    assert "wrote" not in earmark("label", "missing.wav", "--output", "a.srt", status=1).stderr
