import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from scipy import stats

from earmark.audio import read_samples
from tests.cli.labelling import earmark, write_clip
from tests.train import toys

SPANS = {"laugh": (16.3, 1.4), "speech": (0.5, 2.5), "cough": (8.5, 0.9)}


def evaluate(*arguments):
    return json.loads(earmark("eval", *arguments, "-f", "json").stdout)


def value(result, name):
    return result["figures"][name]["strict"]["value"]


@pytest.fixture
def talk(sample, tmp_path):
    shutil.copy(sample, tmp_path)
    return shutil.copy(sample.with_suffix(".csv"), tmp_path)


@pytest.fixture
def clips(tmp_path):
    for label, span in SPANS.items():
        write_clip(tmp_path / "clips" / label / "1.wav", *span)
    return tmp_path / "clips"


@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "audacity", "raven", "textgrid"])
def test_stored_predictions_score_as_the_model_does(form, talk, tmp_path):
    live = evaluate(talk)
    assert live["counts"]["events"] == 7 and value(live, "f1@0.5") > 0.6
    stored = tmp_path / "out" / f"sample.{form if 'json' in form or form == 'csv' else 'txt'}"
    stored.parent.mkdir()
    stored.write_text(earmark("label", tmp_path / "sample.flac", "-f", form).stdout)
    again = evaluate(talk, "--predictions", stored, "-m", "voice")
    for name, figure in live["figures"].items():
        assert again["figures"][name]["strict"] == pytest.approx(figure["strict"], rel=1e-4)
    if "json" not in form:
        assert value(evaluate(stored, "--audio", tmp_path, "--iou", 0.99), "f1@0.99") == 1


def test_stored_scores_are_found_by_the_ends_of_their_paths(clips, tmp_path):
    stored = tmp_path / "scores.jsonl"
    lines = earmark("classify", clips, "-f", "jsonl", "--top", 99).stdout
    stored.write_text(lines.replace(json.dumps(str(tmp_path))[1:-1], "elsewhere"))
    live = evaluate(clips)
    assert value(live, "accuracy") == 1 and evaluate(clips, "--predictions", stored)["figures"] == live["figures"]
    stored.write_text("\n".join(lines.splitlines()[1:]))
    assert "no prediction for" in earmark("eval", clips, "--predictions", stored, status=1).stderr


def test_a_table_of_events_may_leave_out_a_recording_with_a_namesake(tmp_path):
    header, event = "path,start,end,label", [1, 2, "dog"]
    data = toys.table(tmp_path / "t.csv", header, [["a/1.wav", *event], ["b/1.wav", *event]])
    result = evaluate(data, "--predictions", toys.table(tmp_path / "p.csv", header, [["far/b/1.mp3", *event]]))
    assert (value(result, "recall@0.5"), value(result, "precision@0.5")) == (0.5, 1)
    unclear = toys.table(tmp_path / "p.csv", header, [["1.wav", *event]])
    assert "does not tell which" in earmark("eval", data, "--predictions", unclear, status=1).stderr


def test_a_namesake_outside_the_references_is_not_taken_for_a_recording_with_no_events(tmp_path):
    for seed, name in enumerate(("a/1", "a/2", "b/1")):
        toys.write(tmp_path / "clips" / f"{name}.wav", toys.sound("hiss", seed))
    header, event = "path,start,end,label", [0.1, 0.5, "dog"]
    data = toys.table(tmp_path / "t.csv", header, [["clips/a/1.wav", *event], ["clips/a/2.wav", *event]])
    said = toys.table(tmp_path / "p.csv", header, [["far/clips/a/2.wav", *event], ["far/clips/b/1.wav", *event]])
    assert value(evaluate(data, "--predictions", said), "recall@0.5") == 0.5


def test_indented_json_is_read_with_its_warnings(tmp_path):
    data, said = toys.table(tmp_path / "t.csv", "path,label", [["a.wav", "dog"], ["b.wav", "cat"]]), tmp_path / "p.json"
    records = [{"file": f"{name}.wav", "scores": [{"label": "dog"}], "warning": "truncated"} for name in "ab"]
    said.write_text("\n".join(json.dumps(record, indent=1) for record in records))
    result = evaluate(data, "--predictions", said, "--labels", "dog,cat")
    assert value(result, "accuracy") == 0.5 and "truncated or damaged" in result["notes"][-1]
    said.write_text("")
    assert "no prediction for" in earmark("eval", data, "--predictions", said, status=1).stderr
    said.write_text(json.dumps(records[0]) + "\n\n{")
    assert "line 3: it is not earmark's JSON" in earmark("eval", data, "--predictions", said, status=1).stderr


@pytest.mark.parametrize("words", [("-m", "voice"), ("--labels", "laugh,cough,speech")])
def test_one_wrong_label_for_every_clip_is_not_taken_for_a_score(words, tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,label", [["a.wav", "laugh"], ["b.wav", "cough"]])
    said = toys.table(tmp_path / "p.csv", "file,label,score", [["a.wav", "speech", 0.9], ["b.wav", "speech", 0.8]])
    assert value(evaluate(data, "--predictions", said, *words), "accuracy") == 0


def test_a_stored_score_is_set_against_the_column_that_it_is_named_after(tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,score,Length (s)", [["a.wav", 0, 1], ["b.wav", 0, 5]])
    said = toys.table(tmp_path / "p.csv", "file,label,score", [["a.wav", "length_(s)", 2], ["b.wav", "length_(s)", 5]])
    assert value(evaluate(data, "--predictions", said), "mae") == 0.5


def test_times_in_milliseconds_and_a_mistyped_class_are_refused(talk, tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,start,end,label", [["sample.flac", 16_300, 17_600, "laugh"]])
    assert "line 2: an event starts at 16300 s" in earmark("eval", data, status=1).stderr
    assert "has a class lagh" in earmark("eval", talk, "--only", "lagh", status=2).stderr


def test_a_class_that_is_never_predicted_is_not_excused_by_guess(tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,label", [["a.wav", "dog"], ["b.wav", "cat"]])
    said = toys.table(tmp_path / "p.csv", "file,label", [["a.wav", "dog"], ["b.wav", "dog"]])
    assert "never name cat" in earmark("eval", data, "--predictions", said, status=2).stderr
    assert value(evaluate(data, "--predictions", said, "--labels", "dog,cat"), "accuracy") == 0.5
    result = evaluate(data, "--predictions", said, "--labels", "dog,bird")
    assert (value(result, "accuracy"), result["not_measurable"]) == (1, {"cat": "dog 1"})


def test_stored_scores(tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,score", [["a.wav", 1], ["b.wav", 5], ["c.wav", 9]])
    said = toys.table(tmp_path / "p.csv", "file,score", [["c.wav", 7], ["a.wav", 2], ["b.wav", 5]])
    result = evaluate(data, "--predictions", said)
    assert (value(result, "mae"), value(result, "spearman")) == (1, 1)


def test_false_alarms_on_recordings_with_no_events(talk, tmp_path):
    data = toys.table(tmp_path / "none.csv", "path,start,end,label", [["sample.flac", "", "", ""]])
    found = json.loads(earmark("label", tmp_path / "sample.flac", "-f", "jsonl", "--only", "laugh").stdout)
    expected = len(found["events"]) * 3600 / found["duration"]
    assert value(evaluate(data, "--only", "laugh"), "false_alarms_an_hour") == pytest.approx(expected, rel=1e-3)
    assert value(evaluate(data), "false_alarms_an_hour") > expected > 0


def test_two_systems_are_paired_by_prompt_with_their_own_figures(tmp_path):
    """The old system's takes are speech alone. The new one's have a cough, but for the last prompt."""
    rng, errors = np.random.default_rng(0), {}
    for system in ("old", "new"):
        errors[system], rows = rng.random((4, 2)).round(3), []
        for (prompt, take), error in np.ndenumerate(errors[system]):
            seconds = 4 if system == "new" and prompt < 3 else 2.5
            rows.append(
                [write_clip(tmp_path / system / f"{prompt}-{take}.wav", 5.4, seconds), "cough", prompt, take, error]
            )
        toys.table(tmp_path / f"{system}.csv", "path,label,prompt,seed,WER", rows[:: 1 if system == "old" else -1])
    result = evaluate(tmp_path / "old.csv", "--against", tmp_path / "new.csv", "--report", tmp_path / "r.html")
    rows = {row["figure"]: row for row in result["differences"]}
    assert list(rows) == ["strict", "family", "wrong_burst", "wer"]
    assert [rows["strict"][name] for name in ("prompts", "first", "second", "t")] == [4, 0, 0.75, 3]
    expected = stats.ttest_rel(errors["new"].mean(axis=1), errors["old"].mean(axis=1))
    assert (rows["wer"]["t"], rows["wer"]["p"]) == pytest.approx(tuple(expected), abs=1e-5)
    assert "+0.750" in (tmp_path / "r.html").read_text()


def test_figures_alone_can_be_compared(tmp_path):
    old = toys.table(tmp_path / "old.csv", "prompt,wer", [["a", 0.1], ["a", 0.3], ["b", 0.2], ["c", 0.1], ["d", 0]])
    new = toys.table(tmp_path / "new.csv", "Prompt,wer", [["c", "40%"], ["b", 0.4], ["a", 0.3], ["a", ""]])
    text = earmark("eval", old, "--against", new).stdout
    assert re.search(r"wer +pooled +0.167 +0.367 +\+0.200 .* \+3.46 .* 3\n", text)
    assert "only one system has them: d" in text


def test_two_sets_of_predictions_are_paired_by_file(tmp_path):
    names = [f"{label}/{index}.wav" for label in "ab" for index in range(3)]
    data = toys.table(tmp_path / "t.csv", "path,label", [[name, name[0]] for name in names])
    worse = toys.table(tmp_path / "p.csv", "path,label", zip(names, "abbbbb", strict=True))
    rows = evaluate(data, "--predictions", worse, "--predictions", data)["differences"]
    found = [(row["label"], row["prompts"], round(row["change"], 2)) for row in rows if row["figure"] == "strict"]
    assert found == [("a", 3, 0.67), ("b", 3, 0), ("pooled", 6, 0.33)]


def test_the_report_plays_the_mistakes_and_keeps_text_as_text(talk, tmp_path):
    hostile = "<script>alert(1)</script>$body"
    rows = [["sample.flac", 16.3, 17.6, "laugh"], ["sample.flac", 11, 12, "laugh"], ["sample.flac", 0, 1, hostile]]
    data, report = toys.table(tmp_path / "t.csv", "path,start,end,label", rows), tmp_path / "report.html"
    for _ in ("new", "written over"):
        text = earmark("eval", data, "--report", report).stdout
    page = report.read_text(encoding="utf-8")
    assert f"no word for it: {hostile}" in text and "&lt;script&gt;alert(1)" in page and "<script" not in page
    assert 'class="confusion"' in page and 'class="line"' in page
    sound = re.search(r'0:11.00 to 0:12.00.*?audio/mpeg;base64,([^"]+)', page)[1]
    played, whole = read_samples(io.BytesIO(base64.b64decode(sound))), read_samples(tmp_path / "sample.flac")
    assert np.corrcoef(played[:48_000], whole[160_000:208_000])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--iou", 50], "an IoU must be"),
        (["--task", "score"], "gives labels and no score"),
        (["--only", "lagh"], "no class lagh"),
        (["--fold", "laugh"], "OLD=NEW"),
        (["-m", "voice"] * 3, "two systems"),
    ],
)
def test_wrong_calls(options, message, clips):
    assert message in earmark("eval", clips, *options, status=2).stderr


def test_a_missing_or_broken_recording_is_named(clips, tmp_path):
    data = toys.table(tmp_path / "t.csv", "path,label", [["clips/laugh/1.wav", "laugh"], ["gone.wav", "cough"]])
    assert "line 3: there is no file" in earmark("eval", data, status=1).stderr
    (tmp_path / "gone.wav").write_text("not sound")
    assert "gone.wav" in earmark("eval", data, status=1).stderr
