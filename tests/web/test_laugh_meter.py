import shutil

import numpy as np
from playwright.sync_api import expect

from earmark.audio import read_samples
from earmark_web.chromium import launch
from earmark_web.writing import write_site
from tests.conftest import ROOT
from tests.web.helpers import write_audio


def test_the_needle_rises_and_falls_and_the_laugh_is_counted(playwright, site, visit, plain_host, sample, tmp_path):
    write_site(site, tmp_path / "earmark")
    shutil.copy(ROOT / "examples" / "laugh_meter.html", tmp_path / "index.html")
    speech_then_a_laugh = np.pad(read_samples(sample)[:83_000], (0, 48_000))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-audio-capture={write_audio(tmp_path / 'microphone.wav', speech_then_a_laugh)}",
    ]
    with plain_host(tmp_path) as (url, _), launch(playwright, flags) as browser, visit(browser, url) as page:
        page.get_by_role("button", name="Listen").click()
        page.wait_for_function("() => document.querySelector('meter').value > 0.5", polling=50)
        page.wait_for_function("() => document.querySelector('meter').value < 0.2", polling=50)
        expect(page.locator("output")).not_to_have_text("0")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("button", name="Listen")).to_be_enabled()
        expect(page.get_by_role("alert")).to_be_empty()
