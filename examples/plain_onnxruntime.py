"""Run a bundle with nothing but onnxruntime, as an app in another language would.

    python examples/plain_onnxruntime.py runtime/earmark/models/voice clip.wav

It scores the first window of a 16-bit mono WAV at the model's rate. numpy only holds the arrays.
"""

import json
import os
import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read as onnxruntime is imported.

import onnxruntime


def run(graph: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Each graph reads values by name, and adds its own."""
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {put.name: values[put.name] for put in session.get_inputs()})
    return values | {put.name: output for put, output in zip(session.get_outputs(), outputs, strict=True)}


def scores(bundle: Path, path: str) -> dict[str, float]:
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    window, rate = manifest["windowing"], manifest["front_end"]["sample_rate"]
    with wave.open(path) as file:
        if (file.getframerate(), file.getnchannels(), file.getsampwidth()) != (rate, 1, 2):
            raise ValueError(f"{path} must be 16-bit mono at {rate} Hz")
        samples = np.frombuffer(file.readframes(window["length"]), "<i2") / np.float32(32_768)
    length = max(len(samples), window["minimum"])
    samples = np.pad(samples, (0, length + -length % window["multiple"] - len(samples)))

    # A model with no front-end graph reads the samples themselves.
    values = {"samples": samples[None], "features": samples[None]}
    encoder = next(e["file"] for e in manifest["encoders"] if "cpu" in e["devices"] and not e["approximate"])
    for graph in filter(None, [manifest["front_end_graph"], encoder, manifest["side_graph"], manifest["heads_graph"]]):
        values = run(bundle / graph, values)

    head = next(head for head in manifest["heads"] if head["default"])
    logits = np.atleast_2d(values[head["name"]][0]).astype(float)  # A row for each frame, or one for the window.
    logits[:, head["masked"]] = -np.inf
    if head["activation"] == "sigmoid":
        rows = 1 / (1 + np.exp(-logits))
    elif head["activation"] == "softmax":
        rows = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    else:
        rows = logits.clip(*head["limits"])
    return dict(zip(head["labels"], rows.max(axis=0).tolist(), strict=True))


if __name__ == "__main__":
    found = scores(Path(sys.argv[1]), sys.argv[2])
    for label in sorted(found, key=found.__getitem__, reverse=True)[:5]:
        print(f"{found[label]:.3f}  {label}")
