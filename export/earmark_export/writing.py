"""Write a bundle's files: graphs that share one file of weights, and the manifest."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import onnx
from onnx import external_data_helper

from earmark.bundle import MANIFEST, read_manifest, sha256
from earmark.errors import BundleError
from earmark.manifest import Manifest
from earmark_export.errors import ExportError
from earmark_export.staging import contents

WEIGHTS = "weights.bin"
# Shape inference cannot read external data, so shapes and axes have to stay in the graph.
SMALLEST_SHARED_BYTES = 1024
ALIGNMENT = 64


def write_encoders(folder: Path, graphs: Mapping[str, onnx.ModelProto]) -> None:
    """Tensors of one name are stored once. The graphs are left pointing at the file."""
    offsets: dict[str, int] = {}
    with (folder / WEIGHTS).open("wb") as weights:
        for name, model in graphs.items():
            for tensor in model.graph.initializer:
                data = tensor.raw_data
                if len(data) < SMALLEST_SHARED_BYTES:
                    continue
                if tensor.name not in offsets:
                    weights.write(bytes(-weights.tell() % ALIGNMENT))
                    offsets[tensor.name] = weights.tell()
                    weights.write(data)
                external_data_helper.set_external_data(tensor, WEIGHTS, offsets[tensor.name], len(data))
                tensor.ClearField("raw_data")
            (folder / name).write_bytes(model.SerializeToString())


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Comes last, with the hash of every file in the folder."""
    files = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.is_file() and path.name != MANIFEST}
    manifest = replace(manifest, files=files)
    manifest.check()
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1, allow_nan=False) + "\n", encoding="utf-8")
    return manifest


def check_replaceable(folder: Path) -> None:
    """Only an empty folder, or a bundle with nothing else in it, may be written over."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise ExportError(f"{folder} is a file; name a new or empty folder")
    names = {path.name for path in contents(folder)}
    try:
        manifest = read_manifest(folder)
        names -= {MANIFEST, *manifest.files, manifest.namer.folder if manifest.namer else MANIFEST}
    except BundleError:
        pass
    if names:
        raise ExportError(f"{folder} holds files that are not a bundle's, such as {min(names)}; name another folder")
