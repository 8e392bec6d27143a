"""The encoder as it will serve a head: its files, its windows, and the finished bundle."""

import shutil
from dataclasses import replace
from pathlib import Path

from earmark import Model, OptionError
from earmark.bundle import Bundle
from earmark.manifest import Manifest, Windowing
from earmark_export.prosody import prosody_graph
from earmark_export.writing import write_manifest
from earmark_train.heads.laughter import PROSODY
from earmark_train.heads.plan import Plan
from earmark_train.heads.surgery import TOKENS, attach, frame_of
from earmark_train.heads.trained import Trained

SIDE, HEADS = "side.onnx", "heads.onnx"
LAUGHTER_SECONDS = 5.0
# As the published locator's 25 s in 30.
LOCATOR_HOP = 5 / 6


def prepare(encoder: Model, plan: Plan, folder: Path) -> tuple[Bundle, int | None]:
    """Fill `folder` with a bundle that gives what the recipe learns from. Also return its frame, if that is tokens."""
    source = encoder.manifest
    # A graph with collapsed padding has its error taken out of the mean, and not out of each token.
    encoders = [
        each
        for each in source.encoders
        if not (each.approximate and (plan.recipe == "locator" or encoder.options.exact))
    ]
    unused = {source.heads_graph, source.side_graph, *(each.file for each in source.encoders if each not in encoders)}
    for name in source.files.keys() - unused:
        shutil.copyfile(encoder.bundle.folder / name, folder / name)
    # The figures of the encoder's own heads say nothing of the new one.
    encoders = [replace(e, fidelity={name: v for name, v in e.fidelity.items() if "." not in name}) for e in encoders]
    manifest = replace(source, encoders=tuple(encoders), heads=(), heads_graph=None, side_graph=None, files={})
    frame = None
    if plan.recipe == "locator":
        attach(folder, manifest, TOKENS, lambda tokens: tokens, None)
        frame = frame_of(Bundle(folder, manifest), encoder)
        attach(folder, manifest, TOKENS, lambda tokens: tokens, frame)
    elif plan.recipe == "laughter":
        (folder / SIDE).write_bytes(prosody_graph(PROSODY).SerializeToString())
        manifest = replace(manifest, side_graph=SIDE)
    return Bundle(folder, write_manifest(folder, replace(manifest, windowing=_windowing(source, plan, frame)))), frame


def finish(folder: Path, manifest: Manifest, trained: Trained) -> None:
    if trained.on_tokens:
        attach(folder, manifest, trained.head.name, trained.on_tokens, trained.head.frame)
    else:
        (folder / HEADS).write_bytes(trained.graph.SerializeToString())
    write_manifest(folder, replace(manifest, heads=(trained.head,), heads_graph=None if trained.on_tokens else HEADS))


def _windowing(source: Manifest, plan: Plan, frame: int | None) -> Windowing:
    own, rate, seconds = source.windowing, source.front_end.sample_rate, plan.settings.window
    if seconds and seconds * rate > own.length:
        raise OptionError(
            f"{source.name} hears at most {own.length / rate:g} s at once, so the window cannot be longer"
        )
    if not seconds and plan.recipe in ("single-label", "score"):
        return own
    length = min(round((seconds or (LAUGHTER_SECONDS if plan.recipe == "laughter" else own.length)) * rate), own.length)
    step = 2 * max(frame or 1, own.multiple)
    length = max(length // step, 1) * step
    if frame:
        hop = (
            own.hop
            if length == own.length > own.hop and not own.hop % frame
            else int(length * LOCATOR_HOP) // frame * frame
        )
    else:
        # Events by a rule lie on a grid of hops, so the hop divides the window.
        hop = (
            length // 2
            if plan.recipe == "laughter" or (plan.recipe == "multi-label" and own.hop < own.length)
            else length
        )
    return Windowing(length, hop, min(own.minimum, length), own.multiple)
