import json
import os
import platform
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import earmark
from earmark import devices, placement
from earmark.batching import Batcher
from earmark.bundle import BUILT_IN, read_manifest
from earmark.known_answer import known_answer_error
from earmark.network import Network
from earmark_export.writing import write_manifest
from earmark_quantize.tf32 import with_tf32_products

ON_WEBGPU = """
import sys, numpy as np, earmark
from concurrent.futures import ThreadPoolExecutor
from earmark.audio import read_samples
from earmark.devices import open_session
sound = read_samples(sys.argv[1])
for folder in sys.argv[2:]:
    gpu = earmark.load(folder, device="webgpu")
    length = gpu.manifest.windowing.length
    clips = [np.resize(sound[start:], length) for start in (8000, 58_000, 137_000, 240_000)] + [sound[8000:20_001]]
    with ThreadPoolExecutor(5) as pool:
        together = list(pool.map(gpu.network.run, clips))
    same_graph = open_session(gpu.bundle.folder / gpu.network.encoders[0].file)
    for clip, found in zip(clips, together):
        features = gpu.network.describe(earmark.windows.pad_window(clip, gpu.manifest.windowing))[0]
        for name, expected in earmark.network.run_graph(same_graph, {"features": features}).items():
            assert np.allclose(found[name], expected, atol=5e-3), (folder, name, np.abs(found[name] - expected).max())
    print(gpu.network.device)
"""


def doctor(*arguments, prefix=(), env=None):
    command = [*prefix, sys.executable, "-m", "earmark_cli", "doctor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))


@pytest.fixture
def wrong_answer(tmp_path):
    folder = shutil.copytree(BUILT_IN / "voice", tmp_path / "wrong")
    answer = json.loads((folder / "known_answer.json").read_text())
    (folder / "known_answer.json").write_text(json.dumps(answer | {"samples": answer["samples"][::-1]}))
    write_manifest(folder, read_manifest(folder))
    return folder


def test_doctor_checks_known_answers(wrong_answer):
    assert "voice on cpu: the known answer is right" in doctor("--model", "voice").stdout
    found = doctor("--model", wrong_answer)
    assert (found.returncode, "the known answer is wrong" in found.stdout) == (1, True)


def test_doctor_spots_clashing_runtimes(tmp_path):
    (tmp_path / "onnxruntime_gpu-1.0.dist-info").mkdir()
    (tmp_path / "onnxruntime_gpu-1.0.dist-info" / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.0\n")
    found = doctor("--model", "voice", env={"PYTHONPATH": str(tmp_path)})
    assert (found.returncode, "onnxruntime and onnxruntime-gpu clash" in found.stdout) == (1, True)


@pytest.mark.skipif(not shutil.which("qemu-x86_64") or platform.machine() != "x86_64", reason="needs qemu-x86_64")
def test_a_processor_without_vnni_gives_the_same_answer():
    code = "import earmark, sys, numpy as np; print(earmark.load(device='cpu', threads=1).embed((np.sin(np.arange(6400.) ** 1.5 / 40), 16000)).tolist())"  # noqa: E501
    here, there = (
        np.array(
            json.loads(subprocess.run([*prefix, sys.executable, "-c", code], capture_output=True, check=True).stdout)
        )
        for prefix in ([], ["qemu-x86_64", "-cpu", "Haswell"])
    )
    # Float sums differ in their last bits, which moves some 8-bit values by a step.
    assert np.linalg.norm(here - there) < 0.02 * np.linalg.norm(here)


@pytest.mark.skipif("CUDAExecutionProvider" in devices.onnxruntime.get_available_providers(), reason="CUDA is present")
def test_an_absent_device_is_an_error_that_names_the_cure():
    with pytest.raises(earmark.DeviceError, match=r"pip uninstall.*onnxruntime-gpu"):
        earmark.load(device="cuda")


@pytest.mark.skipif(devices._has_nvidia_card(), reason="there is an NVIDIA card")
def test_onnxruntime_gpu_with_no_card_asks_for_the_driver(monkeypatch):
    monkeypatch.setattr(devices.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(earmark.DeviceError, match=r"no NVIDIA card.*driver"):
        earmark.load(device="cuda")


@pytest.fixture
def pretend_gpu(monkeypatch):
    """A webgpu that is really the CPU. The device named in the returned list is slowed down."""
    slow = []

    class Pretended(Network):
        def _session(self, file, device="cpu", threads=1):
            time.sleep(0.3 * (self.device in slow and device == self.device and file in self._sessions))
            return super()._session(file, "cpu", threads)

        def _batcher(self, file):
            self._session(file, self.device)
            return super()._batcher(file)

    monkeypatch.setattr(placement, "Network", Pretended)
    monkeypatch.setattr(placement, "why_absent", lambda device: None if device == "webgpu" else "absent")
    return slow


def test_auto_takes_the_fastest_device_that_gives_the_known_answer(pretend_gpu, wrong_answer):
    pretend_gpu[:] = ["webgpu"]
    assert earmark.load().network.device == "cpu"
    pretend_gpu[:] = ["cpu"]
    assert earmark.load().network.device == "webgpu"
    assert earmark.load(wrong_answer).network.device == "cpu"
    with pytest.raises(earmark.DeviceError, match="known answer"):
        earmark.load(wrong_answer, device="webgpu")


def test_a_gpu_is_held_closer_than_the_cpu_and_older_bundles_still_open(pretend_gpu, bundles, tmp_path):
    folder = shutil.copytree(bundles["ast"], tmp_path / "ast")
    answer, graph = json.loads((folder / "known_answer.json").read_text()), onnx.load(folder / "gpu.onnx")

    def on_gpu(graph, answer):
        onnx.save(graph, folder / "gpu.onnx")
        (folder / "known_answer.json").write_text(json.dumps(answer))
        write_manifest(folder, read_manifest(folder))
        return known_answer_error(earmark.load(folder, device="webgpu").network)

    assert on_gpu(graph, answer) < 0.05 < on_gpu(with_tf32_products(graph), answer) < 0.5
    # Attention that is a little off: its scores are 2% too small.
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0.505), "nearly_half"))
    for node in graph.graph.node:
        if node.op_type == "Sqrt":
            node.op_type = "Pow"
            node.input.append("nearly_half")
    assert on_gpu(graph, {name: value for name, value in answer.items() if name != "gpu"}) < 1
    with pytest.raises(earmark.DeviceError, match="known answer"):
        on_gpu(graph, answer)


@pytest.mark.parametrize("damage", [{"tolerance": -1}, {"embedding": [0.5]}], ids=str)
def test_a_known_answer_that_cannot_fail_is_corrupt(wrong_answer, damage):
    path = wrong_answer / "known_answer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    write_manifest(wrong_answer, read_manifest(wrong_answer))
    with pytest.raises(earmark.BundleError, match="corrupt"):
        known_answer_error(earmark.load(wrong_answer, device="cpu").network)


def test_windows_from_many_threads_are_batched_in_few_shapes():
    shapes, release = [], threading.Event()

    def run(_, inputs):
        release.wait()
        shapes.append(inputs["features"].shape)
        return [inputs["features"] * 2]

    named = SimpleNamespace(name="embedding", shape=["batch"])
    batcher = Batcher(SimpleNamespace(run=run, get_inputs=lambda: [named], get_outputs=lambda: [named]), 8)
    inputs = [np.full(3 + (index % 7 == 0), index, np.float32) for index in range(30)]
    with ThreadPoolExecutor(30) as pool:
        results = pool.map(batcher.run, inputs)
        release.set()
    assert all(np.array_equal(out["embedding"], 2 * each) for out, each in zip(results, inputs, strict=True))
    assert 8 in {size for size, _ in shapes} <= {1, 2, 8}


@pytest.mark.parametrize("name", ["ast", "burst-locator", "blend", "laughter"])
def test_gpu_graphs_give_a_clip_the_same_alone_and_beside_a_loud_one(bundles, name):
    network = earmark.load(bundles[name], device="cpu").network
    gpu = Network(network.bundle, "cpu")
    gpu.encoders = [encoder for encoder in network.bundle.manifest.encoders if "gpu" in encoder.devices]
    assert known_answer_error(gpu) <= 1
    noise = np.random.default_rng(0).normal(size=(2, 16_000)).astype(np.float32)
    batch = np.stack([gpu.describe(clip)[0] for clip in noise * np.float32([[0.001], [0.5]])])
    session = gpu._session(gpu.encoders[0].file)
    for together, alone in zip(
        session.run(None, {"features": batch}), session.run(None, {"features": batch[:1]}), strict=True
    ):
        assert np.allclose(together[:1], alone, atol=1e-4)


def test_webgpu_gives_the_cpus_answers_with_no_product_left_to_the_cpu(bundles, sample):
    env = os.environ | {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    folders = ["voice", *(bundles[name] for name in ("ast", "burst-locator", "blend", "laughter"))]
    found = subprocess.run([sys.executable, "-c", ON_WEBGPU, sample, *folders], capture_output=True, text=True, env=env)
    if not found.stdout and any(cause in found.stderr for cause in ("webgpu did not start", "webgpu cannot be used")):
        pytest.skip("there is no WebGPU adapter; Mesa's lavapipe 24 or later will do")
    assert found.stdout.split() == ["webgpu"] * len(folders), found.stderr[-2000:]
