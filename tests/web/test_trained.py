"""A bundle from `earmark train` runs unchanged in Chromium."""

import os
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.audio import read_samples
from earmark.bundle import open_bundle
from earmark.options import Options
from earmark_web.scripts import build_scripts
from earmark_web.server import serving
from tests.cli import labelling
from tests.train import toys
from tests.web.helpers import SCORE_TOLERANCE, assert_same_events
from tests.web.test_agreement import HEAR, load_in, on_wasm_graphs


@pytest.fixture(scope="module")
def assert_same_in_browser(browser, visit):
    files = build_scripts({"earmark": "src/browser/index.js"}) | {"index.html": b"<!doctype html><title>test</title>"}
    with serving(files) as url, visit(browser, url) as page:

        def check(folder, clip):
            model = earmark.Model(on_wasm_graphs(open_bundle(folder)), Options("cpu", 1))
            files["clip"] = clip.astype(np.float32).tobytes()
            load_in(page, files, folder)
            page.evaluate("model.check()")
            found, expected = page.evaluate(HEAR, ["clip", {}]), model.label((clip, toys.RATE)).events
            assert expected
            assert_same_events(found["events"], expected, (model.heads[0].frame or 1) / toys.RATE)
            scores = {score.label: score.score for score in model.classify((clip, toys.RATE)).scores}
            assert {s["label"]: s["score"] for s in found["scores"]} == pytest.approx(scores, abs=SCORE_TOLERANCE)

        yield check


@pytest.mark.parametrize("recipe", ["single-label", "locator", "laughter"])
def test_each_kind_of_trained_bundle(recipe, assert_same_in_browser, tmp_path):
    timed = recipe != "single-label"
    data = toys.timed_scenes(tmp_path, names=("laugh", "clicks")) if timed else toys.class_folders(tmp_path / "clips")
    labelling.earmark("train", data, "--recipe", recipe, "--output", tmp_path / recipe, "--epochs", 60)
    clip = toys.sound("tone", 99, 6) * 0.1
    clip[64_000:76_800] += toys.sound("hiss", 99)
    assert_same_in_browser(tmp_path / recipe, clip)


@pytest.mark.skipif("EARMARK_TRAINED" not in os.environ, reason="EARMARK_TRAINED names no bundle of your own")
def test_a_bundle_of_your_own(assert_same_in_browser, sample):
    """On the sample's last laugh."""
    assert_same_in_browser(Path(os.environ["EARMARK_TRAINED"]).resolve(), read_samples(sample)[-30_000:])
