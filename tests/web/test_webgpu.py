"""WebGPU on Chromium's software adapter, which is slow: the model is one step of fused attention.

The exporter writes attention out as products, but stored bundles may have it fused, and need `gpuOptions`.
"""

import json

import numpy as np
import pytest

from earmark.bundle import open_bundle
from earmark.devices import open_session
from earmark.features import Waveform
from earmark.manifest import Encoder, Manifest, Windowing
from earmark.network import run_graph
from earmark_export.writing import write_manifest
from earmark_quantize.graph import Graph
from earmark_web.bundles import bundle_files
from earmark_web.chromium import launch
from earmark_web.scripts import build_scripts
from earmark_web.server import serving

TOKENS, WIDTH = 40, 64
AS_HARDWARE = b'Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false });'
BACKEND = """([url, backend]) => import("./app/earmark.js")
    .then(({ load }) => load(url, { backend, threads: 1 }))
    .then((model) => (model.close(), model.backend), (error) => error.message)"""


def attention_bundle(folder, weight_bytes, error):
    graph = Graph()
    tokens = graph.input("features", [1, "samples"]).reshape(1, -1, WIDTH)
    graph.output("embedding", graph.MultiHeadAttention(tokens, tokens, tokens, num_heads=1).reshape(1, -1), None)
    model = graph.model().SerializeToString()
    samples = np.random.default_rng(0).integers(-30_000, 30_000, TOKENS * WIDTH)
    embedding = run_graph(open_session(model), {"features": (samples / 32_768).astype(np.float32)})["embedding"]
    folder.mkdir()
    (folder / "graph.onnx").write_bytes(model)
    (folder / "weights.bin").write_bytes(bytes(weight_bytes))
    answer = {"samples": samples.tolist(), "embedding": (embedding + error).tolist(), "tolerance": 0.01}
    (folder / "answer.json").write_text(json.dumps(answer))
    encoders = (Encoder("graph.onnx", ("cpu", "wasm", "gpu"), "float"),)
    windowing = Windowing(len(samples), len(samples))
    write_manifest(folder, Manifest("attention", (), Waveform(), windowing, (), encoders, known_answer="answer.json"))
    return bundle_files(open_bundle(folder), folder.name)


def test_webgpu_is_taken_for_a_large_model_that_gives_its_known_answer(playwright, visit, tmp_path):
    files = build_scripts({"earmark": "src/browser/index.js"}) | {"index.html": b"<!doctype html>"}
    files["app/worker.js"] = AS_HARDWARE + files["app/worker.js"]
    for name, size, error in [("small", 100, 0), ("large", 20_000_000, 0), ("wrong", 20_000_000, 1)]:
        files |= attention_bundle(tmp_path / name, size, error)
    with serving(files) as url, launch(playwright, ["--enable-unsafe-webgpu"]) as browser, visit(browser, url) as page:
        if not page.evaluate("async () => Boolean(await navigator.gpu?.requestAdapter())"):
            pytest.skip("this Chromium has no WebGPU adapter, not even in software")
        chosen = [page.evaluate(BACKEND, [name, "auto"]) for name in ("small", "large", "wrong")]
        assert chosen == ["wasm", "webgpu", "wasm"]
        assert "gives a wrong answer on webgpu" in page.evaluate(BACKEND, ["wrong", "webgpu"])
