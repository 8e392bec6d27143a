"""Use all the cores of this machine: on threads, or in a process each, whichever is quicker for the job."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from earmark.archive.job import Job
from earmark.archive.packing import pack
from earmark.archive.tasks import Advance, Outcomes, Task, share_done
from earmark.placement import bundle_bytes

# Below this much work for each core, starting processes takes longer than they save.
LEAST_WORK_PER_PROCESS = 12_000_000
# A larger model is not worth a copy for each core: nearly all its time is spent outside Python's lock.
LARGEST_COPIED_BYTES = 40_000_000


class _Stopped(BaseException):
    """Unwinds a thread whose result is no longer wanted."""


def run_locally(job: Job, tasks: Sequence[Task], advance: Advance) -> Outcomes:
    cores = job.models[0].options.thread_count
    if any(stage.network.device != "cpu" for stage in job.stages):
        # A GPU takes calls from several threads as one batch.
        return run_on_threads(job, tasks, advance, max(cores, *(stage.network.streams for stage in job.stages)))
    if sum(bundle_bytes(stage.bundle) for stage in job.stages) < LARGEST_COPIED_BYTES:
        return _run_small_models(job, tasks, advance, cores)
    if len(tasks) >= cores and not job.models[0].options.streams:
        job = job.with_options(device="cpu", streams=cores)
    return run_on_threads(job, tasks, advance, cores)


def _run_small_models(job: Job, tasks: Sequence[Task], advance: Advance, cores: int) -> Outcomes:
    # A file that would keep one process busy long after the others is better shared out window by window.
    longest = sum(task.work for task in tasks) / job.models[0].network.streams / 2
    crowd = [task for task in tasks if task.stamp and task.work <= longest]
    processes = min(cores, sum(task.work for task in crowd) // LEAST_WORK_PER_PROCESS)
    if processes < 2:
        yield from run_on_threads(job, tasks, advance, cores)
        return
    from earmark.archive.processes import run_in_processes

    # Pipes and missing files come first: they would hold up the report of every file after them.
    yield from run_on_threads(job, [task for task in tasks if not task.stamp], advance, cores)
    yield from run_in_processes(job.with_options(device="cpu", threads=1, streams=None), crowd, advance, processes)
    yield from run_on_threads(job, [task for task in tasks if task.work > longest and task.stamp], advance, cores)


def run_on_threads(job: Job, tasks: Sequence[Task], advance: Advance, threads: int) -> Outcomes:
    stopped = threading.Event()

    def work(task: Task) -> tuple[Task, str]:
        def progress(seconds: float, duration: float | None) -> None:
            if stopped.is_set():
                raise _Stopped
            advance(task, share_done(seconds, duration))

        return task, pack(job.run(task.file, progress))

    if min(threads, len(tasks)) <= 1:
        yield from map(work, tasks)
        return
    waiting = iter(tasks)
    running: set[Future[tuple[Task, str]]] = set()
    pool = ThreadPoolExecutor(threads, "earmark-file")
    try:
        while running := running | {pool.submit(work, task) for task in islice(waiting, 4 * threads - len(running))}:
            # The timeout lets Windows deliver Ctrl-C.
            done, running = wait(running, 0.5, FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
