"""Export a model by name, repository or folder."""

import hashlib
import importlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from glob import escape
from pathlib import Path

from filelock import FileLock, Timeout

from earmark.bundle import MANIFEST, cache_folder, cached_bundle_folder, open_bundle, sha256
from earmark.errors import BundleError
from earmark.manifest import Manifest, Namer
from earmark_export.blueprint import Blueprint
from earmark_export.bundling import make_bundle
from earmark_export.catalogue import CATALOGUE, Repository, require_exportable
from earmark_export.job import Job, Settings, check_copies
from earmark_export.sounds import PACKAGED_ORIGIN
from earmark_export.writing import check_replaceable, staged, write_manifest

NAMER_FOLDER = "namer"

log = logging.getLogger("earmark.export")


def export(model: str, output: Path | None = None, settings: Settings | None = None, again: bool = True) -> Path:
    """Make a bundle in `output`, or in the cache, and return its folder. Unless `again`, one that is there stays."""
    settings = settings or Settings()
    require_exportable(model)
    folder = output or cached_bundle_folder(model)
    assert folder
    with _locked(folder):
        if not again and (folder / MANIFEST).is_file():
            return folder
        if output:
            check_replaceable(output)
        entry = CATALOGUE.get(model)
        names = [entry.namer, model] if entry and entry.namer else [model]
        if entry:
            check_copies(sum((CATALOGUE[name].repositories for name in names), ()), settings.copies)
        # All that can be refused, by the hub, the user or the comparison with upstream, comes before the long work.
        parts = [plan_export(name, settings) for name in names]
        with staged(folder) as staging:
            if len(parts) == 1:
                _make(staging, *parts[0])
            else:
                manifest = _make_stage(staging, *parts[1])
                (staging / NAMER_FOLDER).mkdir()
                _make_stage(staging / NAMER_FOLDER, *parts[0])
                namer = Namer(NAMER_FOLDER, sha256(staging / NAMER_FOLDER / MANIFEST))
                write_manifest(staging, replace(manifest, namer=namer))
            open_bundle(staging)
    return folder


def plan_export(model: str, settings: Settings) -> tuple[Blueprint, Job]:
    """Fetch a model, and build float graphs that match it."""
    if entry := CATALOGUE.get(model):
        job, builder = Job(model, entry.repositories, settings), entry.builder
    else:
        name = Path(model).resolve().name if Path(model).is_dir() else model
        job, builder = Job(name, (Repository(model),), settings), "pretrained.any_classifier"
    module, function = builder.split(".")
    blueprint: Blueprint = getattr(importlib.import_module(f"earmark_export.models.{module}"), function)(job)
    return blueprint, job


def _make(folder: Path, blueprint: Blueprint, job: Job) -> Manifest:
    return make_bundle(blueprint, job.sounds, folder, job.settings.exact, job.settings.checking_clips)


def _make_stage(folder: Path, blueprint: Blueprint, job: Job) -> Manifest:
    manifest = blueprint.graphs.manifest
    if twin := _exported_twin(manifest, job):
        log.info("using the graphs of %s, which has the same sources", twin[1].name)
        for name in twin[1].files:
            shutil.copyfile(twin[0] / name, folder / name)
        return write_manifest(folder, replace(twin[1], name=manifest.name, namer=None))
    return _make(folder, blueprint, job)


def _exported_twin(manifest: Manifest, job: Job) -> tuple[Path, Manifest] | None:
    """A two-stage bundle takes its stages from the cache, where they were exported alike."""
    if job.settings.calibrate or job.settings.exact:
        return None
    for name, entry in CATALOGUE.items():
        folder = cached_bundle_folder(name)
        if entry.repositories == job.repositories and not entry.namer and folder:
            try:
                cached = open_bundle(folder).manifest
            except BundleError:
                continue
            if (cached.sources, cached.judged_on) == (manifest.sources, PACKAGED_ORIGIN):
                return folder, cached
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One export at a time to a folder. The system frees the lock if its holder dies."""
    folder = folder.resolve()
    locks = cache_folder() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(locks / hashlib.sha256(os.fsencode(folder)).hexdigest()[:24])
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for another export to %s", folder)
        lock.acquire()
    try:
        for leftover in folder.parent.glob(f".{escape(folder.name)}.partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        lock.release()
