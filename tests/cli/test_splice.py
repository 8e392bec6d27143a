import csv
import json
from collections import Counter

import numpy as np
import pytest
import soundfile

from earmark.audio import read_samples
from tests.cli.labelling import earmark, visible_files, write_clip
from tests.train import toys


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return toys.splicing_sources(tmp_path_factory.mktemp("sources"))


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_manifest_is_exact_to_the_sample(sources, tmp_path):
    summary = earmark("splice", *sources, "-o", tmp_path, "--rows", 10, "--plain-rows", 2).stdout
    assert summary.splitlines()[1].split()[:4] == ["clicks", "10", "7", "1-2"]
    rows = manifest(tmp_path)
    counts = Counter((row["label"], row["language"]) for row in rows)
    assert counts == {
        (label, language): 5 if label else 1 for label in ("clicks", "hiss", "") for language in ("en", "de")
    }
    for row in rows:
        samples = read_samples(tmp_path / row["path"])
        assert len(samples) == round(float(row["duration"]) * toys.RATE)
        assert row["a_source"].split("-")[0] == row["b_source"].split("-")[0] == row["group"]
        for part in ("a", "b", "burst")[: 3 if row["label"] else 2]:
            first, last, at = (round(float(row[f"{part}_{name}"]) * toys.RATE) for name in ("from", "to", "at"))
            folder = sources[1] if part == "burst" else sources[0].with_suffix("")
            original = read_samples(folder / row[f"{part}_source"])[first:last]
            assert np.corrcoef(samples[at : at + len(original)], original)[0, 1] > 0.999
        if row["label"] == "hiss":
            onset = float(row["burst_at"]) + 0.25 - float(row["burst_from"])
            assert (float(row["start"]), float(row["end"])) == pytest.approx((onset, onset + 0.5), abs=0.021)


def test_a_corpus_depends_on_the_seed_alone(sources, tmp_path):
    for name, options in {"a": ("--threads", 1), "b": ("--threads", 3), "c": ("--seed", 1)}.items():
        earmark("splice", *sources, "-o", tmp_path / name, "--rows", 4, *options)
    assert visible_files(tmp_path / "a") == visible_files(tmp_path / "b") != visible_files(tmp_path / "c")


def test_the_rate_and_the_length_of_speech(sources, tmp_path):
    options = "--sample-rate", 24_000, "--speech-seconds", 0.6, "--only", "HISS", "--gap", 0.1, 0.1
    earmark("splice", sources[0], sources[1], "-o", tmp_path, *options)
    for row in manifest(tmp_path):
        assert soundfile.info(tmp_path / row["path"]).samplerate == 24_000
        assert float(row["a_to"]) - float(row["a_from"]) == pytest.approx(0.6, abs=0.3)
        assert (row["label"], row["gap_before"], row["gap_after"]) == ("hiss", "0.1", "0.1")


def test_a_corpus_trains_a_locator(sources, tmp_path):
    earmark("splice", *sources, "-o", tmp_path / "corpus", "--rows", 14)
    result = json.loads(
        earmark("train", tmp_path / "corpus", "-o", tmp_path / "m", "--epochs", 30, "-f", "json").stdout
    )
    assert result["counts"]["recordings"] == sum(row["split"] == "test" for row in manifest(tmp_path / "corpus"))
    assert result["figures"]["f1@0.5"]["strict"]["value"] > 0.7


def test_the_filter_keeps_bursts_of_the_right_family(sources, tmp_path):
    spans = {"laugh": (16.3, 1.4), "talk": (0.5, 2.5), "cough": (8.5, 0.9)}
    rows = [[write_clip(tmp_path / f"{name}.wav", *span), "=giggle", "laughter"] for name, span in spans.items()]
    bursts = toys.table(tmp_path / "bursts.csv", "path,label,family", rows)
    assert "1/3" in earmark("splice", sources[0], bursts, "-o", tmp_path / "c", "--filter", "voice").stdout
    assert {(row["burst_source"], row["label"]) for row in manifest(tmp_path / "c")} == {("laugh.wav", "'=giggle")}
    refusal = earmark("splice", *sources, "-o", tmp_path / "d", "--filter", "voice", status=1)
    assert "no word for clicks, hiss" in refusal.stderr


def test_bad_input_leaves_nothing_behind(sources, tmp_path):
    toys.write(tmp_path / "bursts" / "sigh" / "quiet.wav", np.zeros(8000))
    assert "silent" in earmark("splice", sources[0], tmp_path / "bursts", "-o", tmp_path / "c", status=1).stderr
    assert "not a new or empty folder" in earmark("splice", *sources, "-o", tmp_path, status=1).stderr
    assert "the gap must be" in earmark("splice", *sources, "-o", tmp_path / "c", "--gap", 80, 400, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bursts"]
