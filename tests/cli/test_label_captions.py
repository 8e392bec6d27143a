import csv
import json
from pathlib import Path

import pytest

from tests.cli.labelling import SAMPLE, earmark, records, write_clip

SRT = "1\n00:00:00,500 --> 00:00:03,150\n{}\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_bursts_are_written_where_they_happen():
    words = [{"word": " Before", "start": 0.5, "end": 3.1}, {"word": " after", "start": 5.3, "end": 8.1}]
    Path("t.json").write_text(json.dumps({"segments": [{"words": words}]}))
    bursts = [event for event in records("label", SAMPLE)[0]["events"] if event["label"] not in ("speech", "music")]
    early, late = ([f"({e['label']})" for e in bursts if (e["start"] < 5) == side] for side in (True, False))
    assert early and late
    caption = " ".join(["Before", *early, "after", *late])
    call = ("label", SAMPLE, "--transcript", "t.json")
    assert earmark(*call).stdout == caption + "\n"
    assert records(*call)[0]["caption"] == caption
    assert f"Before {early[0]}" in earmark(*call, "-f", "vtt").stdout
    assert earmark(*call, "--only", "music").stdout == "Before [pause 2.2s] after\n"
    assert earmark(*call, "--only", "music", "--no-pauses").stdout == "Before after\n"


def test_a_folder_of_transcripts_and_an_edit_to_one():
    for name in ("x/a", "y/a", "z/b", "z/c"):
        write_clip(f"d/{name}.wav", 0, 3)
    for name in ("x/a", "y/a", "b"):
        Path("t", name).parent.mkdir(parents=True, exist_ok=True)
        Path(f"t/{name}.srt").write_text(SRT.format(f"Said in {name}"))
    call = ("label", "d", "--transcript", "t", "--only", "sneeze", "-o", "out.csv")
    assert "c.wav: there is no transcript" in earmark(*call, status=1).stderr
    Path("t/y/a.srt").write_text(SRT.format("=Edited"))
    assert "resuming: 4 of 4" in earmark(*call, status=1).stderr
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [row["caption"] for row in rows] == ["Said in x/a", "'=Edited", "Said in b"]


def test_a_corpus_with_plain_text_beside_each_clip():
    write_clip("d/a.wav", 0, 8.3)
    Path("d/a.txt").write_text("The first half, then the second.\n")
    (record,) = records("label", "d", "--transcript", "d", "--only", "speech,laugh")
    assert record["caption"] == "The first half, (laugh) then the second."
    assert "name speech too" in earmark("label", "d", "--transcript", "d", "--only", "laugh", status=1).stderr


def test_a_transcript_is_never_replaced_by_its_caption():
    write_clip("d/a.wav")
    Path("d/a.srt").write_text(SRT.format("Mine"))
    earmark("label", "d", "--transcript", "d", "-f", "srt", "-o", "d", "--overwrite", status=1)
    earmark("label", "d/a.wav", "--transcript", "d/a.srt", "-o", "d/a.srt", "--overwrite", status=2)
    assert Path("d/a.srt").read_text() == SRT.format("Mine")


def test_a_rating_is_no_burst(bundles):
    Path("t.srt").write_text(SRT.format("Words"))
    assert earmark("label", write_clip("a.wav"), "-m", bundles["blend"], "--transcript", "t.srt").stdout == "Words\n"
