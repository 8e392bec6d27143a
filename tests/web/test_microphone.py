import base64
import io
import re
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

import earmark
from earmark.audio import read_samples
from earmark_web.chromium import launch
from earmark_web.server import serving
from tests.web.helpers import assert_same_events, saved_events, wait_for_result, write_audio

PILOT_HZ = 5_000
# A sound card of that rate, and a way to see what the page recorded and asked for.
DEVICE = """
window.AudioContext = class extends AudioContext { constructor() { super({ sampleRate: %d }) } };
const [makeUrl, open] = [URL.createObjectURL, navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices)];
URL.createObjectURL = (blob) => makeUrl(blob.type === "audio/wav" ? (window.recording = blob) : blob);
navigator.mediaDevices.getUserMedia = async (wish) => (window.media = await open(wish));
"""
RECORDING = """() => new Promise((resolve) => {
    Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(recording);
})"""


@pytest.fixture(scope="module")
def url(site):
    with serving(site) as address:
        yield address


@pytest.mark.parametrize(("rate", "button"), [(44_100, "Record"), (48_000, "Listen live")])
def test_a_fake_microphone(rate, button, playwright, url, visit, sample, tmp_path):
    speech = read_samples(sample)[:56_000]
    sound = np.pad(speech, (0, 24_000))
    sound += 0.002 * np.sin(2 * np.pi * PILOT_HZ * np.arange(len(sound)) / 16_000)
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-audio-capture={write_audio(tmp_path / 'microphone.wav', sound, stored_rate=rate)}",
    ]
    with launch(playwright, flags) as browser, visit(browser, url, DEVICE % rate) as page:
        wait_for_result(page, "Talk and laughter")
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator("#clock")).to_have_text(re.compile(r"^0:(0[3-9]|[1-5]\d)\.\d$"))
        if button == "Listen live":
            expect(page.locator("#scores-title")).to_have_text("Hearing now")
            expect(page.locator("#events")).to_contain_text("speech")
        settings = page.evaluate("media.getAudioTracks()[0].getSettings()")
        assert not any(settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
        page.get_by_role("button", name="Stop").click()
        wait_for_result(page, "Your recording")
        assert not page.evaluate("media.active")
        events, recording = saved_events(page), base64.b64decode(page.evaluate(RECORDING).split(",")[1])

    with wave.open(io.BytesIO(recording)) as file:
        assert file.getframerate() == rate
    heard = read_samples(io.BytesIO(recording))
    # A wrong rate anywhere on the way would move the pilot tone by 8%.
    spectrum = np.abs(np.fft.rfft(heard[: len(heard) // 1600 * 1600].reshape(-1, 1600) * np.hanning(1600)))
    assert 4_000 + 10 * np.median(spectrum, axis=0)[400:700].argmax() == pytest.approx(PILOT_HZ, abs=20)
    assert "speech" in [event["label"] for event in events]
    assert_same_events(events, earmark.load(device="cpu").label((heard, 16_000)).events, 0.04)


def test_a_refused_microphone_gets_advice(playwright, url, visit):
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream=deny"]
    with launch(playwright, flags) as browser, visit(browser, url) as page:
        page.get_by_role("button", name="Listen live").click()
        expect(page.get_by_role("alert")).to_contain_text("refused: allow it in this site's settings")
        expect(page.get_by_role("button", name="Record")).to_be_enabled()
