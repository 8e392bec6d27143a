import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from earmark_web.chromium import find_chromium, launch

pytest.register_assert_rewrite("tests.web.helpers")

# A loaded machine is slow, not wrong.
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def playwright():
    """For one module only: while it lasts, it holds the thread's event loop."""
    if not (find_chromium() and shutil.which("node")):
        pytest.skip("needs Chromium and Node.js on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    with launch(playwright) as launched:
        yield launched


@pytest.fixture(scope="session")
def site():
    from earmark_web.site import build_site

    return build_site()


@pytest.fixture(scope="session")
def visit():
    """Opens an address as a new visitor, and fails on an uncaught error or a request to another origin."""

    @contextmanager
    def opened(browser, url, script=None, **options):
        with browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE_MS)
            errors, requests = [], []
            context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
            if script:
                context.add_init_script(script)
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            yield page
            origin = "/".join(url.split("/")[:3]) + "/"
            assert not errors
            assert [each for each in requests if not each.startswith((origin, "data:"))] == []

    return opened


@pytest.fixture(scope="session")
def plain_host():
    """Python's own file server, which sends no special headers. It lists the sizes of what it sent."""

    @contextmanager
    def hosting(folder):
        sent = []

        class Handler(SimpleHTTPRequestHandler):
            def copyfile(self, source, out):
                content = source.read()
                sent.append((self.path, len(content)))
                out.write(content)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/", sent
            finally:
                server.shutdown()

    return hosting
