"""Float graphs to a bundle: quantize, judge, write."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from earmark.features import Floats, LogMel
from earmark.manifest import DeviceKind, Encoder, Manifest
from earmark_export.errors import FidelityError
from earmark_export.front_end_graph import front_end_graph
from earmark_export.sounds import SAMPLE_RATE, Sounds, draw_clips
from earmark_export.writing import write_encoders, write_manifest
from earmark_quantize.judge import Candidate, Graphs, Judge, Verdict
from earmark_quantize.plan import Plan, make_plan
from earmark_quantize.recipes import INT8, RECIPES, WEIGHTS_ONLY
from earmark_quantize.rewrite import quantize

CALIBRATION_CLIPS = 10
CHECKING_CLIPS = 48
KNOWN_ANSWER_SAMPLES = SAMPLE_RATE * 3 // 2

log = logging.getLogger("earmark.export")


@dataclass(frozen=True)
class Blueprint:
    """All that a bundle is made from. `graphs.encoder` is the float graph that the others are held to."""

    graphs: Graphs
    # The same sums, with the stem's convolutions as products, which can run in 8 bits.
    stem_as_products: Callable[[], onnx.ModelProto] | None = None


def make_bundle(blueprint: Blueprint, sounds: Sounds, folder: Path, checking_clips: int = CHECKING_CLIPS) -> Manifest:
    """Fill an empty folder."""
    graphs = blueprint.graphs
    window = graphs.manifest.windowing.length
    log.info("calibrating")
    unfolded = blueprint.stem_as_products() if blueprint.stem_as_products else None
    calibration = draw_clips(sounds.fitting, CALIBRATION_CLIPS, window)
    plan = make_plan(unfolded or graphs.encoder, map(graphs.features, calibration))

    log.info("running the float graph on %d clips", checking_clips)
    # Events need room, so a model that finds them is judged on longer clips.
    shortest = window // 8 if any(head.frame for head in graphs.manifest.heads) else 0
    judge = Judge(graphs, draw_clips(sounds.checking, checking_clips, window, shortest))
    cpu = _required(judge, _candidates(graphs.encoder, unfolded, plan))
    chosen: list[tuple[str, tuple[DeviceKind, ...], Verdict]] = [("cpu.onnx", ("cpu", "wasm", "gpu"), cpu)]
    if cpu.recipe != WEIGHTS_ONLY.name:
        gpu = _required(judge, [(WEIGHTS_ONLY.name, partial(quantize, graphs.encoder, plan, WEIGHTS_ONLY))])
        chosen = [("cpu.onnx", ("cpu", "wasm"), cpu), ("gpu.onnx", ("gpu",), gpu)]

    _write_known_answer(folder, judge, [verdict for *_, verdict in chosen])
    write_encoders(folder, {file: verdict.graph for file, _, verdict in chosen})
    encoders = tuple(Encoder(file, kinds, v.recipe, fidelity=_rounded(v.figures)) for file, kinds, v in chosen)
    return _finish(folder, graphs, encoders, "known_answer.json")


def make_float_bundle(graphs: Graphs, folder: Path) -> Manifest:
    """The float graphs as they are, to measure others against."""
    (folder / "float.onnx").write_bytes(graphs.encoder.SerializeToString())
    return _finish(folder, graphs, (Encoder("float.onnx", ("cpu", "wasm", "gpu"), "float"),), None)


def _finish(folder: Path, graphs: Graphs, encoders: tuple[Encoder, ...], known_answer: str | None) -> Manifest:
    front_end = graphs.manifest.front_end
    mel_graph = front_end_graph(front_end) if isinstance(front_end, LogMel) else None
    manifest = replace(
        graphs.manifest,
        encoders=encoders,
        known_answer=known_answer,
        front_end_graph=_save(folder / "front_end.onnx", mel_graph),
        heads_graph=_save(folder / "heads.onnx", graphs.heads),
        side_graph=_save(folder / "side.onnx", graphs.side),
    )
    return write_manifest(folder, manifest)


def _candidates(encoder: onnx.ModelProto, unfolded: onnx.ModelProto | None, plan: Plan) -> Iterator[Candidate]:
    if unfolded:
        yield f"{INT8.name}+stem", partial(quantize, unfolded, plan, INT8)
    for recipe in RECIPES:
        yield recipe.name, partial(quantize, encoder, plan, recipe)


def _required(judge: Judge, candidates: Iterator[Candidate] | list[Candidate]) -> Verdict:
    if verdict := judge.first_faithful(candidates):
        return verdict
    missed = "; ".join(judge.last_shortfalls)
    raise FidelityError(f"{judge.graphs.manifest.name} is not faithful even with only its weights in 8 bits: {missed}")


def _save(path: Path, graph: onnx.ModelProto | None) -> str | None:
    if graph is None:
        return None
    path.write_bytes(graph.SerializeToString())
    return path.name


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 5) for name, value in figures.items()}


def _write_known_answer(folder: Path, judge: Judge, verdicts: Sequence[Verdict]) -> None:
    """A clip, the float graph's embedding of it, and how far a sound device may be from that."""
    start: Floats = judge.clips[0][:KNOWN_ANSWER_SAMPLES]
    samples = np.rint(start / max(np.abs(start).max(), 1e-9) * 16_000).astype(np.int16)
    clip = [samples / np.float32(32_768)]
    expected = judge.graphs.run(clip)[0]["embedding"]
    error = max(np.linalg.norm(judge.graphs.run(clip, v.graph)[0]["embedding"] - expected) for v in verdicts)
    embeddings = np.stack([outputs["embedding"] for outputs in judge.reference])
    spread = np.linalg.norm(embeddings - embeddings.mean(axis=0), axis=1).mean()
    answer = {
        "tolerance": float(1.5 * error + 0.05 * spread),
        "embedding": [float(f"{value:.6g}") for value in expected],
        "samples": samples.tolist(),
    }
    (folder / "known_answer.json").write_text(json.dumps(answer, separators=(",", ":")), encoding="utf-8")
