"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

DELAY_SECONDS = 0.7


class Bar:
    """Counts files, and the shares of those under way. Safe to update from any thread."""

    def __init__(self, files: int) -> None:
        self.files, self.done = files, 0
        self._shares: dict[str, float] = {}
        self._due = time.monotonic() + DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._lock = threading.Lock()
        self._display: Any = None

    def advance(self, file: str, seconds: float, duration: float | None) -> None:
        with self._lock:
            self._shares[file] = min(seconds / duration, 1) if duration else 0
            self._draw()

    def finish(self, file: str) -> None:
        with self._lock:
            self._shares.pop(file, None)
            self.done += 1
            self._draw()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Lets results be written to the terminal that the bar is on."""
        with self._lock:
            if self._display:
                self._display.stop()
            yield

    def _draw(self) -> None:
        if time.monotonic() < self._due:
            return
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._display.add_task("", total=self.files)
        completed = self.done + sum(self._shares.values())
        self._display.update(self._task, completed=completed, description=f"{self.done} of {self.files} files")
        self._display.start()
