"""A bundle from `earmark train` runs unchanged in Chromium."""

import numpy as np
import pytest

import earmark
from earmark.bundle import open_bundle
from earmark.options import Options
from earmark_web.scripts import build_scripts
from earmark_web.server import serving
from tests.cli import labelling
from tests.train import toys
from tests.web.helpers import SCORE_TOLERANCE, assert_same_events
from tests.web.test_agreement import HEAR, load_in, on_wasm_graphs


def test_trained_bundles_give_the_same_results(browser, visit, tmp_path):
    clips, scenes = toys.class_folders(tmp_path / "clips"), toys.timed_scenes(tmp_path, names=("laugh", "clicks"))
    runs = {"classifier": [clips], "locator": [scenes], "laughter": [scenes, "--recipe", "laughter"]}
    clip = toys.sound("tone", 99, 6) * 0.1
    clip[64_000:76_800] += toys.sound("hiss", 99)
    files = build_scripts({"earmark": "src/browser/index.js"})
    files |= {"index.html": b"<!doctype html><title>test</title>", "clip": clip.astype(np.float32).tobytes()}
    with serving(files) as url, visit(browser, url) as page:
        for name, arguments in runs.items():
            labelling.earmark("train", *arguments, "--output", tmp_path / name, "--epochs", 60)
            model = earmark.Model(on_wasm_graphs(open_bundle(tmp_path / name)), Options("cpu", 1))
            load_in(page, files, tmp_path / name)
            page.evaluate("model.check()")
            found, expected = page.evaluate(HEAR, ["clip", {}]), model.label((clip, toys.RATE)).events
            assert expected, name
            assert_same_events(found["events"], expected, (model.heads[0].frame or 1) / toys.RATE)
            scores = {score.label: score.score for score in model.classify((clip, toys.RATE)).scores}
            assert {s["label"]: s["score"] for s in found["scores"]} == pytest.approx(scores, abs=SCORE_TOLERANCE)
