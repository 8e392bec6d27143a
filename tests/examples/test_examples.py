import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.bundle import BUILT_IN
from tests.cli.labelling import RATE, sample_samples, write_clip

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def takes(tmp_path):
    return [str(write_clip(tmp_path / f"{start}.wav", start)) for start in (0, 3.3, 8)]


def printed_by(name, arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return [line.split("  ", 1) for line in capsys.readouterr().out.splitlines()]


def test_takes_are_ranked_by_the_score_head(bundles, takes, monkeypatch, capsys):
    model = earmark.load(bundles["blend"])
    expected = sorted(((model.classify(take)["blend"], take) for take in takes), reverse=True)
    rows = printed_by("rank_takes.py", [bundles["blend"], "blend", *takes], monkeypatch, capsys)
    assert rows == [[f"{score:.3f}", take] for score, take in expected]
    rewards = runpy.run_path(str(EXAMPLES / "rank_takes.py"))["rewards"]
    assert rewards(model, "blend", [(sample_samples()[: 2 * RATE], RATE)]) == [model.classify(takes[0])["blend"]]


def test_datasets_map_in_two_processes(takes, tmp_path):
    files = [str(write_clip(tmp_path / "silent.wav", 0, 0.2)), *takes]
    printed = subprocess.check_output([sys.executable, EXAMPLES / "datasets_map.py", *files], text=True)
    model = earmark.load()
    assert printed.splitlines() == [f"{file} {[event.label for event in model.label(file).events]}" for file in files]


@pytest.mark.parametrize("kind", ["voice", "ast", "burst-classifier", "blend", "laughter"])
def test_onnxruntime_alone_gives_the_librarys_scores(kind, bundles, takes, monkeypatch, capsys):
    folder = BUILT_IN / kind if kind == "voice" else bundles[kind]
    model = earmark.load(folder, exact=True)
    best = (
        model.label(takes[0], explain=True).events[0].top[0] if kind == "voice" else model.classify(takes[0]).top()[0]
    )
    monkeypatch.setitem(sys.modules, "earmark", None)
    score, label = printed_by("plain_onnxruntime.py", [folder, takes[0]], monkeypatch, capsys)[0]
    assert (label, float(score)) == (best.label, pytest.approx(best.score, rel=0.01, abs=0.005))
