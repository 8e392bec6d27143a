"""Time a bundle through the web library's public API, in real Chromium."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from playwright.sync_api import Error as BrowserError

from earmark.bundle import open_bundle
from earmark.errors import DeviceError
from earmark.features import Floats
from earmark_web.bundles import bundle_files
from earmark_web.chromium import chromium
from earmark_web.scripts import build_scripts
from earmark_web.server import serving

WEBGPU_FLAGS = ("--enable-unsafe-webgpu", "--enable-gpu")


@dataclass(frozen=True)
class PeerGraph:
    """Another tool's ONNX file, with one ready input, batch axis included, for each clip."""

    file: Path
    input_name: str
    inputs: list[Floats]


@dataclass(frozen=True)
class CallTiming:
    """In milliseconds. `total` is what the page waits; the rest is the worker's account of it."""

    total: float
    features: float
    graph: float
    scoring: float


@dataclass(frozen=True)
class BrowserTimings:
    """Lists are by clip, then by repeat. Each clip's first call is a warm-up, and is left out."""

    browser: str
    # "label" for a bundle that scores frames, "embed" for one with no head, and otherwise "classify".
    verb: str
    threads: int
    # From `load` to a model that is ready, with its files fetched over loopback and checked.
    load_ms: float
    calls: list[list[CallTiming]]
    # Empty without a peer.
    peer_ms: list[list[float]]


def time_in_browser(
    bundle: Path,
    clips: list[Floats],
    *,
    backend: Literal["wasm", "webgpu"],
    threads: int,
    repeats: int,
    peer: PeerGraph | None,
) -> BrowserTimings:
    """Clips are at the bundle's rate. The peer's calls alternate with the library's."""
    files = build_scripts({"harness": "bench/harness.js", "peer": "bench/peer.js"})
    files |= bundle_files(open_bundle(bundle), "model")
    files |= {f"clips/{index}": clip.astype("<f4").tobytes() for index, clip in enumerate(clips)}
    files["index.html"] = b"<!doctype html><title>earmark bench</title>"
    plan: dict[str, object] = {"backend": backend, "threads": threads, "repeats": repeats, "clips": len(clips)}
    if peer:
        files["peer/graph.onnx"] = peer.file
        files |= {f"peer/{index}": array.astype("<f4").tobytes() for index, array in enumerate(peer.inputs)}
        plan["peer"] = {"input": peer.input_name, "shapes": [list(array.shape) for array in peer.inputs]}

    with serving(files) as url, chromium(WEBGPU_FLAGS if backend == "webgpu" else ()) as browser:
        page = browser.new_page()
        page.goto(url)
        try:
            found = page.evaluate("async plan => (await import('./app/harness.js')).measure(plan)", plan)
        except BrowserError as error:
            raise DeviceError(f"in Chromium: {error.message.splitlines()[0]}") from error
        return BrowserTimings(
            browser=f"Chromium {browser.version}",
            verb=found["verb"],
            threads=found["threads"],
            load_ms=found["loadMs"],
            calls=[[CallTiming(**each["call"]) for each in clip] for clip in found["clips"]],
            peer_ms=[[each["peer"] for each in clip] for clip in found["clips"]] if peer else [],
        )
