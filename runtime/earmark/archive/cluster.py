"""Spread a job over a Ray cluster, whose machines see the recordings at the same paths as this one."""

import json
import logging
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import ray

from earmark.archive.errors import WorkerError
from earmark.archive.job import Job
from earmark.archive.local import run_on_threads
from earmark.archive.packing import pack
from earmark.archive.tasks import Advance, Outcomes, Task
from earmark.bundle import MANIFEST, Bundle
from earmark.errors import EarmarkError, OptionError
from earmark.model import Model, load

# A lot is what one worker does in one go: a few seconds, all that is lost with it.
WORK_PER_LOT = 16_000_000
LOTS_PER_WORKER = 4
MOST_BLOCKS = 20_000


def run_on_ray(address: str, job: Job, tasks: Sequence[Task], advance: Advance) -> Outcomes:
    # A pipe exists only on this machine, and a missing file needs no cluster.
    yield from run_on_threads(job, [task for task in tasks if not task.stamp], advance, 1)
    remaining = {task.position: task for task in tasks if task.stamp}
    if not remaining:
        return
    joined = _join(address)
    try:
        for batch in _dataset(job, list(remaining.values())).iter_batches(batch_size=None, prefetch_batches=0):
            for position, packed in zip(batch["position"].tolist(), batch["report"], strict=True):
                if task := remaining.pop(position, None):
                    yield task, str(packed)
    except ray.exceptions.RayError as error:
        raise WorkerError(f"the Ray job failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        if joined:
            ray.shutdown()


def _join(address: str) -> bool:
    """False if the caller's program is already connected."""
    if address == "local" or address.startswith("ray://"):
        raise OptionError("the Ray address must be `auto` or a running cluster's HOST:PORT")
    if ray.is_initialized():
        return False
    # Ray's own default is to keep trying for many minutes.
    os.environ.setdefault("RAY_gcs_server_request_timeout_seconds", "5")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise WorkerError(f"cannot join Ray at {address}: {str(error).strip().splitlines()[0]}") from error
    return True


def _dataset(job: Job, tasks: list[Task]) -> Any:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    on_gpu = job.models[0].options.device not in ("auto", "cpu")
    workers = max(int(ray.cluster_resources().get("GPU" if on_gpu else "CPU", 0)), 1)
    lots = list(_lots(tasks, workers))
    # Each worker has one core, or one GPU.
    options = [
        vars(replace(m.options, threads=1, streams=None, device=m.options.device if on_gpu else "cpu"))
        for m in job.models
    ]
    parcels = [
        (str(m.location), m.digest, [ray.put(_contents(m.bundle))], o) for m, o in zip(job.models, options, strict=True)
    ]
    settings = {name: getattr(job, name) for name in Job.__dataclass_fields__ if name != "models"}
    return ray.data.from_items(lots, override_num_blocks=min(len(lots), MOST_BLOCKS)).map_batches(
        _Labeller,
        fn_constructor_args=(parcels, settings),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers, len(lots))),
        **({"num_gpus": 1} if on_gpu else {"num_cpus": 1}),
    )


def _lots(tasks: list[Task], workers: int) -> Iterator[dict[str, str]]:
    size = min(WORK_PER_LOT, math.ceil(sum(task.work for task in tasks) / workers / LOTS_PER_WORKER))
    lot, work = [], 0
    for task in tasks:
        lot.append((task.position, str(Path(task.file).absolute())))
        work += task.work
        if work >= size or task is tasks[-1]:
            yield {"lot": json.dumps(lot)}
            lot, work = [], 0


def _contents(bundle: Bundle) -> dict[str, bytes]:
    files = {name: (bundle.folder / name).read_bytes() for name in (MANIFEST, *bundle.manifest.files)}
    if bundle.namer:
        files |= {f"{bundle.namer.folder.name}/{name}": data for name, data in _contents(bundle.namer).items()}
    return files


class _Labeller:
    """Runs on the cluster. Ray starts it again if it dies, and gives it the lot that it had."""

    def __init__(self, parcels: list[Any], settings: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="earmark-")
        self._job = Job([self._open(*parcel) for parcel in parcels], **settings)

    def _open(self, location: str, digest: str, contents: list[Any], options: dict[str, Any]) -> Model:
        """This machine's copy of the bundle if it is the same, or else the one that came with the job."""
        with suppress(EarmarkError):
            if (model := load(location, **options)).digest == digest:
                return model
        folder = Path(self._scratch.name, digest)
        for name, data in ray.get(contents[0]).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return load(folder, **options)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        tasks = [task for lot in batch["lot"] for task in json.loads(lot)]
        reports = [pack(self._job.run(file)) for _, file in tasks]
        return {"position": np.array([position for position, _ in tasks]), "report": np.array(reports, object)}
