"""A blueprint to a bundle's files."""

from dataclasses import replace
from pathlib import Path

import onnx

from earmark.features import LogMel
from earmark.manifest import Encoder, Manifest
from earmark_export.blueprint import Blueprint
from earmark_export.front_end_graph import front_end_graph
from earmark_export.known_answer import write_known_answer
from earmark_export.selection import Selection
from earmark_export.sounds import CHECKING_CLIPS, Sounds
from earmark_export.writing import write_encoders, write_manifest
from earmark_quantize.judge import Graphs


def make_bundle(
    blueprint: Blueprint, sounds: Sounds, folder: Path, exact: bool = False, checking_clips: int = CHECKING_CLIPS
) -> Manifest:
    """Fill an empty folder. With `exact`, no approximation is tried."""
    selection = Selection(blueprint, sounds, checking_clips)
    general = selection.general_encoders()
    chosen = general
    if not exact:
        shortcuts = list(selection.shortcut_encoders())
        chosen = [*shortcuts, *selection.long_encoders(general, shortcuts), *general]
    write_known_answer(folder / "known_answer.json", selection.judge, general)
    write_encoders(folder, {encoder.file: graph for encoder, graph in chosen})
    encoders = tuple(encoder for encoder, _ in chosen)
    manifest = blueprint.graphs.manifest
    manifest = replace(manifest, encoders=encoders, known_answer="known_answer.json", judged_on=sounds.origin)
    return _finish(folder, replace(blueprint.graphs, manifest=manifest))


def make_float_bundle(graphs: Graphs, folder: Path) -> Manifest:
    """The float graphs as they are, to measure others against."""
    (folder / "float.onnx").write_bytes(graphs.encoder.SerializeToString())
    manifest = replace(graphs.manifest, encoders=(Encoder("float.onnx", ("cpu", "wasm", "gpu"), "float"),))
    return _finish(folder, replace(graphs, manifest=manifest))


def _finish(folder: Path, graphs: Graphs) -> Manifest:
    front_end = graphs.manifest.front_end
    mel_graph = front_end_graph(front_end) if isinstance(front_end, LogMel) else None
    manifest = replace(
        graphs.manifest,
        front_end_graph=_save(folder / "front_end.onnx", mel_graph),
        heads_graph=_save(folder / "heads.onnx", graphs.heads),
        side_graph=_save(folder / "side.onnx", graphs.side),
    )
    return write_manifest(folder, manifest)


def _save(path: Path, graph: onnx.ModelProto | None) -> str | None:
    if graph is None:
        return None
    path.write_bytes(graph.SerializeToString())
    return path.name
