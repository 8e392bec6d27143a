"""The review page, in a real browser."""

import re
import shutil
from pathlib import Path

import pytest

from earmark.review import page as review
from tests.cli.labelling import SAMPLE, earmark, records, write_clip

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--mute-audio"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def view(browser, tmp_path, monkeypatch):
    """Opens review.html, and checks in the end that it raised no error and asked for nothing."""
    monkeypatch.chdir(tmp_path)
    page, address, faults = browser.new_page(), (tmp_path / "review.html").as_uri(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("data:", address)) or faults.append(sent.url))
    yield lambda: page.goto(address) and page
    page.close()
    assert faults == []


def rows(page):
    return page.eval_on_selector_all("tbody tr", "rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def test_it_plays_draws_sorts_and_filters(view):
    files = [write_clip("short.wav"), SAMPLE]
    earmark("label", *files, "missing.wav", "-o", "review.html", status=1)
    found = records("label", *files, "--explain")
    spans = [span for record in found for span in record["events"] + record.get("dropped", [])]
    page = view()
    assert sorted(row[1] for row in rows(page)) == sorted(span["label"] for span in spans)
    assert page.locator(".lanes button").count() == len(spans)
    assert all(row[4].count("·") == 4 for row in rows(page))
    assert "no such file" in page.locator("article").last.inner_text()
    page.locator(".tiles img").first.evaluate("image => image.decode()")

    page.locator("article").nth(1).locator("td button").last.click()
    start = max(span["start"] for span in spans)
    playing = page.locator("audio").nth(1).element_handle()
    page.wait_for_selector(".playhead[style]", state="attached")
    assert playing.evaluate("audio => audio.currentTime") >= start
    playing.evaluate("audio => audio.readyState || new Promise(done => audio.onloadedmetadata = done)")
    assert playing.evaluate("audio => audio.duration") == pytest.approx(18.14, abs=0.1)

    page.select_option("#order", "lowest")
    assert float(rows(page)[0][2]) == pytest.approx(min(span["score"] for span in spans), abs=0.006)
    page.select_option("#label", "speech")
    assert [row[1] for row in rows(page)] == [span["label"] for span in spans if span["label"] == "speech"]
    page.select_option("#label", "")
    limit = sorted(span["score"] for span in spans)[3]
    page.fill("#lowest", str(limit))
    assert len(rows(page)) == sum(span["score"] >= limit for span in spans) < len(spans)


def test_vetoed_spans_show_their_reason_and_top_labels(view, bundles):
    folder = shutil.copytree(bundles["bursts"], Path("strict"))
    manifest = folder / "manifest.json"
    manifest.write_text(re.sub(r'"veto_at": [\d.]+', '"veto_at": 0', manifest.read_text()))
    call = ("label", write_clip("a.wav", 3), "-m", folder, "--threshold", 0)
    earmark(*call, "-o", "review.html")
    (span,) = records(*call, "--explain")[0]["dropped"]
    page = view()
    page.select_option("#status", "dropped")
    (row,) = rows(page)
    assert row[3].startswith("dropped, vetoed: no_burst scores ")
    assert [part.rpartition(" ")[0] for part in row[4].split(" · ")] == [score["label"] for score in span["top"]]
    assert len(span["top"]) == 5
    page.select_option("#status", "kept")
    assert rows(page) == []


def test_names_stay_text_and_a_thousand_clips_are_paged(view):
    name = "</script><!--<img src=x onerror=console.log(1)>$style.wav"
    earmark("label", write_clip("a.wav"), name, "-o", "review.html", status=1)
    html = Path("review.html").read_text("utf-8")
    entry = re.search('<script type="application/json" class="record">{"file":"a.wav".*\n.*\n', html)[0]
    Path("review.html").write_text(html.replace(entry, entry * 1000), "utf-8")
    page = view()
    assert (page.locator("audio").count(), page.inner_text("#place")) == (25, "1 / 41")
    page.click("#next")
    assert page.inner_text("#place") == "2 / 41"
    page.fill("#search", "SCRIPT")
    assert page.locator("h2").all_inner_texts() == [name]


def test_too_much_for_one_page_is_refused_before_any_work(tmp_path, monkeypatch):
    many = "\n".join(map(str, range(review.MOST_RECORDINGS + 1)))
    assert "10,000 recordings" in earmark("label", "-", "-f", "html", stdin=many, status=2).stderr
    monkeypatch.setattr(review, "MOST_HOURS", 10 / 3600)
    assert "hours" in earmark("label", SAMPLE, "-o", tmp_path / "review.html", status=2).stderr
    assert list(tmp_path.iterdir()) == []
