"""How the demo page bears a long recording: `python -m earmark_bench.page [MINUTES]`."""

import math
import sys
import tempfile
import time
from pathlib import Path

from earmark.audio import read_samples
from earmark_web.chromium import chromium
from earmark_web.server import serving
from earmark_web.site import build_site
from earmark_web.sounds import mp3, sample_recording

SAMPLE_RATE = 44_100
WATCH_FRAMES = """() => {
    window.gaps = [];
    const note = (last) => requestAnimationFrame((now) => { if (last) gaps.push(now - last); note(now); });
    note();
}"""
MOVE_THRESHOLD = """() => new Promise((resolve) => {
    const began = performance.now();
    new MutationObserver(() => resolve(performance.now() - began)).observe(lanes, { childList: true });
    Object.assign(threshold, { value: 0.2 }).dispatchEvent(new Event("input"));
})"""


def write_podcast(path: Path, minutes: float) -> None:
    """The sample, over and over, as a stereo MP3."""
    samples = read_samples(sample_recording(), SAMPLE_RATE)
    once = mp3(samples, SAMPLE_RATE, "stereo", 128_000, write_xing="0", id3v2_version="0")
    path.write_bytes(once * math.ceil(60 * minutes * SAMPLE_RATE / len(samples)))


def main(minutes: float) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(build_site()) as url, chromium() as browser:
        write_podcast(podcast := Path(folder, "podcast.mp3"), minutes)
        page = browser.new_page()
        page.set_default_timeout(0)
        began = time.perf_counter()
        page.goto(url)
        page.locator("#lanes button").first.wait_for()
        print(f"a result shows after {time.perf_counter() - began:.2f} s")
        page.locator("#threshold:enabled").wait_for()
        print(f"the model's own result shows after {time.perf_counter() - began:.2f} s")

        page.evaluate(WATCH_FRAMES)
        page.locator("#file").set_input_files(podcast)
        page.wait_for_function(
            "() => progress.hidden && document.querySelector('h2').title == 'podcast.mp3'", polling=500
        )
        gaps = sorted(page.evaluate("gaps"))
        shown = {
            name: page.locator(f"#{name}").inner_text() for name in ("time-to-label", "speed", "threads", "status")
        }
        print(
            "{minutes:g} minutes: {status} in {time-to-label}, {speed}, threads: {threads}".format(
                minutes=minutes, **shown
            )
        )
        print(f"between frames: {gaps[len(gaps) * 99 // 100]:.0f} ms at the 99th percentile, {gaps[-1]:.0f} ms at most")
        print(f"a new threshold is drawn after {page.evaluate(MOVE_THRESHOLD):.0f} ms")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 60)
