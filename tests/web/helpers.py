import json

import av
import numpy as np
import pytest
from playwright.sync_api import expect

SCORE_TOLERANCE = 0.02


def write_audio(path, samples, rate=16_000, codec="pcm_s16le", stored_rate=None, **options):
    """`samples` is [samples] or [channels, samples]."""
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = "mono" if len(samples) == 1 else "stereo"
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, stored_rate or rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def wait_for_result(page, name):
    """Until the model itself has labelled that sound."""
    expect(page.locator("#sound-name")).to_have_text(name)
    expect(page.locator("#threshold")).to_be_enabled()
    expect(page.locator("#progress")).to_be_hidden()


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    return download.value.path().read_text(encoding="utf-8")


def saved_events(page):
    return json.loads(saved(page, "JSON"))["events"]


def assert_same_events(found, expected, frame_seconds):
    """`found` is JavaScript's, and `expected` Python's."""
    found = sorted(found, key=lambda event: (event["label"], event["start"]))
    expected = sorted(expected, key=lambda event: (event.label, event.start))
    assert [event["label"] for event in found] == [event.label for event in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["family"] == theirs.family
        assert [ours["start"], ours["end"]] == pytest.approx([theirs.start, theirs.end], abs=frame_seconds + 1e-6)
        assert ours["score"] == pytest.approx(theirs.score, abs=SCORE_TOLERANCE)
