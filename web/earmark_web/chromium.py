"""Start the Chromium that is installed, under Playwright."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from playwright.sync_api import Browser, Playwright, sync_playwright

from earmark_web.errors import SiteError

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")


def find_chromium() -> str | None:
    """The program that EARMARK_CHROMIUM names, or one on PATH."""
    chosen = os.environ.get("EARMARK_CHROMIUM")
    return next(filter(None, map(shutil.which, [chosen] if chosen else NAMES)), None)


def launch(playwright: Playwright, flags: Sequence[str] = ()) -> Browser:
    program = find_chromium()
    if not program:
        raise SiteError("Chromium was not found: install it, or put its path in EARMARK_CHROMIUM")
    return playwright.chromium.launch(executable_path=program, args=[*QUIET, *flags])


@contextmanager
def chromium(flags: Sequence[str] = ()) -> Iterator[Browser]:
    with sync_playwright() as playwright, launch(playwright, flags) as browser:
        yield browser
