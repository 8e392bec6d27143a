"""The demo page, as a visitor uses it."""

import csv
import io
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import earmark
from earmark.audio import read_samples
from earmark.bundle import open_bundle
from earmark_web.server import serving
from earmark_web.site import build_site
from tests.web.helpers import assert_same_events, saved, saved_events, wait_for_result, write_audio

FIRST = "Talk and laughter"
FRAME_SECONDS = 0.04
WATCH_PLAYER = "window.Audio = class extends Audio { constructor() { super(); window.player = this } }"


@pytest.fixture(scope="module")
def voice():
    return earmark.load(device="cpu", threads=1)


@pytest.fixture(scope="module")
def url(site):
    with serving(site) as address:
        yield address


@pytest.fixture(scope="module")
def page(browser, url, visit):
    with visit(browser, url, WATCH_PLAYER) as opened:
        wait_for_result(opened, FIRST)
        yield opened


def pick(page, name):
    page.locator("#sounds").get_by_role("button", name=name, exact=True).click()
    wait_for_result(page, name)


def shown_scores(page):
    rows = page.locator("#scores li").evaluate_all("rows => rows.map(row => [...row.children].map(c => c.textContent))")
    return {label: float(score.rstrip("%")) / 100 for label, score, _ in rows}


def test_it_shows_what_python_finds_and_follows_the_threshold(page, voice, sample):
    pick(page, FIRST)
    assert_same_events(saved_events(page), voice.label(sample).events, FRAME_SECONDS)
    expected = {score.label: score.score for score in voice.classify(sample).top(3)}
    assert {label: shown_scores(page)[label] for label in expected} == pytest.approx(expected, abs=0.025)
    expect(page.locator("#backend")).to_have_text("WASM")
    expect(page.locator("#time-to-label")).to_have_text(re.compile(r"[\d.]+ m?s"))

    before, strict = saved_events(page), voice.label(sample, threshold=0.99).events
    page.locator("#threshold").fill("0.99")
    expect(page.locator("#event-count")).not_to_have_text(str(len(before)))
    assert abs(len(saved_events(page)) - len(strict)) <= 1
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#event-count")).to_have_text(str(len(before)))


def test_an_event_plays_by_keyboard_and_stops_at_its_end(page):
    pick(page, FIRST)
    page.locator("#spectrogram").focus()
    for key in ("Tab", "End", "Enter"):
        page.keyboard.press(key)
    start, end = map(float, page.evaluate("document.activeElement.value").split()[:2])
    page.wait_for_function("() => player.paused && player.played.length")
    assert page.evaluate("player.played.start(0)") == pytest.approx(start, abs=0.01)
    assert end <= page.evaluate("player.currentTime") < end + 1


def test_an_upload_is_labelled_and_its_name_stays_text(page, voice, sample, tmp_path):
    name = "=1+<img src=x onerror=alert(1)>, &amp; é.m4a"
    path = write_audio(tmp_path / "upload.m4a", read_samples(sample)[:82_000], codec="aac", stored_rate=44_100)
    page.locator("#file").set_input_files({"name": name, "mimeType": "audio/mp4", "buffer": path.read_bytes()})
    wait_for_result(page, name)
    events = saved_events(page)
    assert_same_events(events, voice.label(path).events, FRAME_SECONDS)
    rows = list(csv.DictReader(io.StringIO(saved(page, "CSV"))))
    assert [(row["file"], float(row["end"])) for row in rows] == [(f"'{name}", event["end"]) for event in events]
    assert saved(page, "Audacity").splitlines() == [f"{e['start']:.6f}\t{e['end']:.6f}\t{e['label']}" for e in events]


def test_a_dropped_file_that_is_no_sound_gets_advice_and_the_result_stays(page):
    pick(page, "Tone")
    files = "() => { const data = new DataTransfer(); data.items.add(new File(['notes'], 'notes.mp3')); return data }"
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(files)})
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"notes\.mp3.*not be labelled.*WAV, MP3 or FLAC", re.S))
    wait_for_result(page, "Tone")


def test_mixing_and_sharing_scores(page):
    pick(page, "Reading")
    alone = shown_scores(page)
    page.get_by_label("Second sound").select_option("Guitar")
    page.get_by_label("Level").fill("6")
    wait_for_result(page, "Reading + Guitar")
    mixed = shown_scores(page)
    assert mixed["speech"] > 0.5 and mixed["music"] > alone.get("music", 0) + 0.2
    expect(page.locator("#above")).to_contain_text(str(sum(score > 0.5 for score in mixed.values())))
    assert float(page.locator("#sum").inner_text().rstrip("%")) > 110

    page.get_by_label("Shared").check()
    expect(page.locator("#sum")).to_have_text("100%")
    assert sum(score > 0.5 for score in shown_scores(page).values()) <= 1
    page.get_by_label("On their own").check()
    page.get_by_label("Second sound").select_option("Nothing")
    wait_for_result(page, "Reading")


def test_a_long_file_fills_in_as_it_goes_and_can_be_cancelled(page, sample, tmp_path):
    page.locator("#file").set_input_files(
        write_audio(tmp_path / "long.wav", np.resize(read_samples(sample), 20_000_000))
    )
    expect(page.locator("#sound-name")).to_have_text("long.wav")
    expect(page.locator("#events button").first).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_contain_text("stopped early")
    assert "stopped early" in json.loads(saved(page, "JSON"))["warning"]
    pick(page, "Noise")


def test_it_fits_a_phone_and_goes_dark(page):
    pick(page, "Laughs")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 14, 19)")
    page.get_by_role("button", name="Dark theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 244, 240)")


def test_a_result_shows_without_the_model_and_a_failed_download_can_be_retried(browser, site, visit, voice, sample):
    weights = "models/voice/weights.bin"
    files = {name: content for name, content in site.items() if name != weights}
    with serving(files) as url, visit(browser, url) as page:
        expect(page.get_by_role("alert")).to_contain_text("weights.bin could not be fetched")
        expect(page.locator("#status")).to_contain_text("made in advance")
        assert_same_events(saved_events(page), voice.label(sample).events, 0.001)
        files[weights] = b"damaged"
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("alert")).to_contain_text("its hash differs")
        files[weights] = site[weights]
        page.get_by_role("button", name="Try again").click()
        wait_for_result(page, FIRST)


def test_other_models(browser, bundles, visit):
    names = ("ast", "bursts", "laughter")
    with serving(build_site([open_bundle(bundles[name]) for name in names])) as url, visit(browser, url) as page:

        def use(name):
            page.locator("#open-models").click()
            page.get_by_role("button", name=f"Use {name}").click()
            expect(page.locator("#model-name")).to_have_text(name)
            wait_for_result(page, "Tone")
            assert set(shown_scores(page)) <= set(earmark.load(bundles[name], device="cpu").labels)

        pick(page, "Tone")
        use("ast")
        expect(page.locator("#patches-text")).to_contain_text(
            re.compile(r"498 of sound and 526 of padding.*1,212 patch")
        )
        expect(page.locator("#challenges li")).to_have_count(3)
        page.get_by_label("Shared").check()
        expect(page.locator("#sum")).to_have_text("100%")
        page.get_by_role("button", name="Benchmark this device").click()
        expect(page.locator("#device-note")).to_contain_text("gives its known answer")
        expect(page.locator("#benchmark-rows tr").first).to_contain_text("real time")
        for name in names[1:]:
            use(name)
            expect(page.locator("#patches")).to_be_hidden()

        page.locator("#open-models").click()
        page.get_by_role("button", name="Remove ast").click()
        expect(page.get_by_role("button", name="Remove ast")).to_be_hidden()
        expect(page.get_by_role("button", name="Remove voice")).to_be_visible()
        page.get_by_role("button", name="Remove all downloads").click()
        expect(page.locator("#kept")).to_have_text("Nothing is kept on this device")
