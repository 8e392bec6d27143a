"""The static site and the npm package, where their users put them."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import earmark
from earmark.bundle import find_bundle
from earmark_web.scripts import WEB
from earmark_web.writing import write_site
from tests.web.helpers import assert_same_events, saved_events, wait_for_result

LARGEST_FIRST_VISIT_BYTES = 22_000_000
VITE_PAGE = """<!doctype html><script type="module" src="/main.ts"></script>"""
VITE_SCRIPT = """
import { load, type SoundEvent } from "earmark";

const model = await load("/voice");
const events: SoundEvent[] = (await model.label("/sample.flac")).events;
// @ts-expect-error The types are real, not `any`.
events[0].loudness;
document.title = JSON.stringify(events);
"""


def test_a_plain_host_a_sub_path_and_then_no_connection(browser, site, visit, plain_host, tmp_path):
    write_site(site, tmp_path / "some" / "where")
    with ExitStack() as host:
        url, sent = host.enter_context(plain_host(tmp_path))
        with visit(browser, f"{url}some/where/") as page:
            wait_for_result(page, "Talk and laughter")
            assert not page.evaluate("crossOriginIsolated")
            expect(page.locator("#threads")).to_have_text("1")
            events = saved_events(page)
            page.wait_for_function("() => navigator.serviceWorker.controller")
            assert sum(size for _, size in sent) < LARGEST_FIRST_VISIT_BYTES
            assert [path for path, _ in sent if not path.startswith("/some/where/") or "gpu.onnx" in path] == []

            host.close()
            page.context.new_cdp_session(page).send("Network.clearBrowserCache")
            page.reload()
            wait_for_result(page, "Talk and laughter")
            assert [event["label"] for event in saved_events(page)] == [event["label"] for event in events]
            # The service worker has added the headers that the host lacks.
            expect(page.locator("#threads")).to_have_text(str(min(page.evaluate("navigator.hardwareConcurrency"), 4)))
            page.get_by_role("button", name="Cat", exact=True).click()
            wait_for_result(page, "Cat")


def test_the_packed_library_works_in_a_fresh_vite_project(browser, visit, plain_host, sample, tmp_path):
    if not (WEB / "node_modules" / "vite").is_dir():
        pytest.skip("needs `npm ci` in web/")

    def run(program, *arguments, folder=tmp_path):
        found = shutil.which(program, path=WEB / "node_modules" / ".bin") or shutil.which(program)
        done = subprocess.run([found, *arguments], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    run("npm", "pack", "--pack-destination", tmp_path, folder=WEB)
    (tmp_path / "package.json").write_text('{"private": true, "type": "module"}')
    run("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", *tmp_path.glob("*.tgz"))
    (tmp_path / "index.html").write_text(VITE_PAGE)
    (tmp_path / "main.ts").write_text(VITE_SCRIPT)
    shutil.copytree(find_bundle("voice"), tmp_path / "public" / "voice")
    shutil.copy(sample, tmp_path / "public")
    run("tsc", "main.ts", "--noEmit", "--strict", "--module", "preserve", "--target", "esnext")
    run("vite", "build")

    with plain_host(tmp_path / "dist") as (url, _), visit(browser, url) as page:
        page.wait_for_function("() => document.title")
        assert_same_events(json.loads(page.title()), earmark.load(device="cpu").label(sample).events, 0.04)
