"""The files of a bundle that a browser may ask for."""

from pathlib import Path

from earmark.bundle import MANIFEST, Bundle
from earmark_web.scripts import Files


def bundle_files(bundle: Bundle, prefix: str) -> Files:
    """Graphs for the CPU alone are left out."""
    return {f"{prefix}/{name}": path for name, path in _files(bundle, {"wasm", "gpu"}).items()}


def download_bytes(bundle: Bundle) -> int:
    """What a browser fetches to run it on WASM."""
    return sum(path.stat().st_size for path in _files(bundle, {"wasm"}).values())


def _files(bundle: Bundle, devices: set[str]) -> dict[str, Path]:
    manifest = bundle.manifest
    used = {encoder.file for encoder in manifest.encoders if devices & set(encoder.devices)}
    unused = {encoder.file for encoder in manifest.encoders} - used
    files = {name: bundle.folder / name for name in [MANIFEST, *manifest.files] if name not in unused}
    if bundle.namer and manifest.namer:
        files |= {f"{manifest.namer.folder}/{name}": path for name, path in _files(bundle.namer, devices).items()}
    return files
