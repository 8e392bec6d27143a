"""Progress bars on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from earmark.archive.run import Watcher
from earmark.archive.tasks import Task
from earmark_cli.failures import complain

DELAY_SECONDS = 0.7
REDRAW_SECONDS = 0.1


@contextmanager
def counting(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives what to call after each step, from any thread."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


class Bar(Watcher):
    """For a run over files that turns out to be long. It counts bytes, so that the time left holds for any lengths.

    Safe to update from any thread.
    """

    def __init__(self) -> None:
        self._files = self._files_done = self._work = self._work_done = 0
        self._under_way: dict[int, float] = {}
        self._due = time.monotonic() + DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._lock = threading.Lock()
        self._hiding = False
        self._display: Any = None

    def begin(self, tasks: Sequence[Task], done_before: int) -> None:
        if done_before:
            complain(f"resuming: {done_before:,} of {done_before + len(tasks):,} files are already done")
        self._files, self._files_done = done_before + len(tasks), done_before
        # Writing each report counts for a little, which is all there is to show once every result is at hand.
        self._work = sum(task.work for task in tasks) + self._files

    def advance(self, task: Task, share: float) -> None:
        with self._lock:
            self._under_way[task.position] = share * task.work
            self._draw()

    def finish(self, task: Task) -> None:
        with self._lock:
            self._under_way.pop(task.position, None)
            self._files_done += 1
            self._work_done += task.work
            self._draw()

    def delivered(self) -> None:
        with self._lock:
            self._work_done += 1
            self._draw()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Lets text be written to the terminal that the bar is on."""
        with self._lock:
            self._hiding = True
            if self._display and self._display.live.is_started:
                self._display.stop()
        try:
            yield
        finally:
            self._hiding = False

    def close(self) -> None:
        with self.hidden():
            self._due = float("inf")

    def _draw(self) -> None:
        if self._hiding or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + REDRAW_SECONDS
        if self._display is None:
            from rich import progress
            from rich.console import Console

            columns = (*progress.Progress.get_default_columns(), progress.TextColumn("left"))
            quiet: dict[str, Any] = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
            self._display = progress.Progress(*columns, console=Console(stderr=True), transient=True, **quiet)
            self._task = self._display.add_task("", total=self._work, completed=self._work_done)
        text = f"{self._files_done:,} of {self._files:,} files"
        self._display.update(self._task, completed=self._work_done + sum(self._under_way.values()), description=text)
        self._display.start()
        self._display.refresh()
