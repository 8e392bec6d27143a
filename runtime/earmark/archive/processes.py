"""One single-threaded process for each core. A file that takes its process down fails alone."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from earmark.archive.errors import WorkerError
from earmark.archive.job import Job
from earmark.archive.packing import pack
from earmark.archive.tasks import CRASHED, Advance, Outcomes, Task, share_done
from earmark.errors import EarmarkError
from earmark.writers.report import Report

# Short files are queued ahead, so that a worker never waits for the next. Long ones are not, to share them evenly.
MOST_QUEUED = 8
MOST_QUEUED_WORK = 4_000_000
PROGRESS_SECONDS = 0.25
# Windows cannot wait on more pipes at once.
MOST_PROCESSES = 60 if os.name == "nt" else 1024


def run_in_processes(job: Job, tasks: Sequence[Task], advance: Advance, count: int) -> Outcomes:
    pickled, waiting = pickle.dumps(job), deque(tasks)
    suspects: set[Task] = set()
    workers: list[_Worker] = []
    try:
        while waiting or any(worker.queue for worker in workers):
            while waiting and len(workers) < min(count, len(tasks), MOST_PROCESSES):
                workers.append(_Worker(pickled))
            for worker in workers:
                worker.top_up(waiting)
            ready = wait([worker.pipe for worker in workers], 0.5)
            for worker in [worker for worker in workers if worker.pipe in ready]:
                message = worker.receive()
                if isinstance(message, str):
                    yield worker.queue.popleft(), message
                elif isinstance(message, float):
                    advance(worker.queue[0], message)
                elif message is None:
                    workers.remove(worker)
                    worker.stop()
                    # The process may have been killed from outside, so its file gets a second try.
                    if worker.queue and (task := worker.queue[0]) in suspects:
                        yield worker.queue.popleft(), pack(Report(task.file, error=CRASHED))
                    elif worker.queue:
                        suspects.add(worker.queue[0])
                    waiting.extendleft(reversed(worker.queue))
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self, job: bytes) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.queue: deque[Task] = deque()
        self._started = False
        self._process = context.Process(target=_serve, args=(job, far_end), daemon=True)
        with _inheritance():
            self._process.start()
        far_end.close()

    def top_up(self, waiting: deque[Task]) -> None:
        while self._started and waiting and len(self.queue) < MOST_QUEUED:
            if self.queue and sum(task.work for task in self.queue) > MOST_QUEUED_WORK:
                return
            self.queue.append(waiting.popleft())
            with suppress(OSError):  # `receive` will find that it died.
                self.pipe.send(self.queue[-1].file)

    def receive(self) -> object:
        """A packed report, a share done, True once it has started, or None if it died."""
        try:
            message = self.pipe.recv()
        except (EOFError, OSError) as error:
            if not self._started:
                raise WorkerError("a worker process died as it started; try fewer threads") from error
            return None
        if isinstance(message, EarmarkError):
            raise message
        self._started = True
        return message

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


@contextmanager
def _inheritance() -> Iterator[None]:
    """A new process leaves Ctrl-C to its parent from its first moment, and numpy starts no threads in it."""
    in_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if in_main else None
    unset = "OPENBLAS_NUM_THREADS" not in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        yield
    finally:
        if unset:
            del os.environ["OPENBLAS_NUM_THREADS"]
        if handler is not None:
            signal.signal(signal.SIGINT, handler)


def _serve(pickled: bytes, pipe: Connection) -> None:
    """Ends by itself if the parent is killed, as the pipe then breaks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    told = 0.0

    def progress(seconds: float, duration: float | None) -> None:
        nonlocal told
        if time.monotonic() - told > PROGRESS_SECONDS:
            told = time.monotonic()
            pipe.send(float(share_done(seconds, duration)))

    with suppress(EOFError, OSError):
        try:
            job: Job = pickle.loads(pickled)
            pipe.send(True)
            while True:
                pipe.send(pack(job.run(pipe.recv(), progress)))
        except EarmarkError as error:
            pipe.send(error)
