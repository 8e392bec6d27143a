"""Put the demo page together: its scripts, sounds and models."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import earmark
from earmark.bundle import Bundle
from earmark_web.bundles import bundle_files, download_bytes
from earmark_web.preview import preview
from earmark_web.scripts import WEB, Files, build_scripts, node_modules
from earmark_web.sounds import SAMPLE_NAME, cut_sounds, sample_recording

DEMO = WEB / "demo"
# The library has an entry of its own, for pages that use it without a bundler.
ENTRIES = {"main": "demo/main.js", "style": "demo/style.css", "earmark": "src/browser/index.js"}
LABELS_NAMED = 5
LICENSED_PACKAGES = ("mediabunny", "@fontsource-variable/inter")


def build_site(bundles: Sequence[Bundle] = ()) -> Files:
    """The page offers the built-in model, and then these."""
    built_in = earmark.load(device="cpu", threads=1)
    files = build_scripts(ENTRIES)
    files |= {name: DEMO / name for name in ("index.html", "icon.svg")}

    sounds: dict[str, tuple[str, Path | bytes]] = {SAMPLE_NAME: ("sounds/sample.flac", sample_recording())}
    sounds |= {name: (f"sounds/{name.lower()}.mp3", content) for name, content in cut_sounds().items()}
    files |= dict(sounds.values())

    models = _by_name([built_in.bundle, *bundles])
    index = {
        "models": [_entry(name, bundle) for name, bundle in models.items()],
        "sounds": [{"name": name, "url": url} for name, (url, _) in sounds.items()],
        "preview": preview(built_in, sample_recording()),
    }
    files["site.json"] = json.dumps(index, separators=(",", ":")).encode()
    files["service-worker.js"] = _service_worker(files)
    files["credits.txt"] = _credits(models)
    for name, bundle in models.items():
        files |= bundle_files(bundle, f"models/{name}")
    return files


def _by_name(bundles: Sequence[Bundle]) -> dict[str, Bundle]:
    """Names that are safe in an address, and differ in more than letter case."""
    named: dict[str, Bundle] = {}
    for bundle in {each.folder.resolve(): each for each in bundles}.values():
        name = stem = re.sub(r"[^a-z0-9]+", "-", bundle.manifest.name.lower()).strip("-") or "model"
        for number in range(2, len(named) + 2):
            name = f"{stem}-{number}" if name in named else name
        named[name] = bundle
    return named


def _entry(name: str, bundle: Bundle) -> dict[str, Any]:
    heads = [head for head in (bundle.namer or bundle).manifest.heads if head.default]
    labels = [label for head in heads for index, label in enumerate(head.labels) if index not in head.masked]
    more = f", and {len(labels) - LABELS_NAMED} more" if len(labels) > LABELS_NAMED else ""
    about = f"Labels: {' · '.join(labels[:LABELS_NAMED])}{more}. From {_sources(bundle)}."
    return {"name": name, "url": f"models/{name}/", "bytes": download_bytes(bundle), "about": about}


def _sources(bundle: Bundle) -> str:
    sources = bundle.manifest.sources + (bundle.namer.manifest.sources if bundle.namer else ())
    return ", ".join(dict.fromkeys(f"{source.repository} (licence: {source.licence})" for source in sources))


def _service_worker(files: Files) -> bytes:
    """It keeps these files, but for the runtime's binaries, which the library keeps. It changes when they do."""
    shell = {name: content for name, content in files.items() if not name.endswith(".wasm")}
    digest = hashlib.sha256()
    for content in shell.values():
        digest.update(content if isinstance(content, bytes) else content.read_bytes())
    settings = {"version": digest.hexdigest()[:16], "files": ["./" if n == "index.html" else n for n in shell]}
    return f"globalThis.SHELL = {json.dumps(settings)};\n".encode() + (DEMO / "service-worker.js").read_bytes()


def _credits(models: dict[str, Bundle]) -> bytes:
    parts = ["MODELS\n\n" + "".join(f"{name}: from {_sources(bundle)}\n" for name, bundle in models.items())]
    parts.append((DEMO / "credits.txt").read_text(encoding="utf-8"))
    for package in LICENSED_PACKAGES:
        licence = (node_modules() / package / "LICENSE").read_text(encoding="utf-8")
        parts.append(f"THE LICENCE OF {package}\n\n{licence}")
    return "\n\n".join(parts).encode(errors="replace")
