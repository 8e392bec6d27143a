"""Which builds of an encoder go into its bundle: for each use, the fastest that the judge passes."""

import logging
from collections.abc import Iterator
from functools import partial

import onnx

from earmark.manifest import DeviceKind, Encoder
from earmark_export.blueprint import Blueprint, Shortcut
from earmark_export.collapse import Collapser, collapsed_graph
from earmark_export.errors import FidelityError
from earmark_export.sounds import SAMPLE_RATE, Sounds, draw_clips
from earmark_quantize.judge import Candidate, Judge, Verdict
from earmark_quantize.plan import make_plan
from earmark_quantize.recipes import INT8, PER_TOKEN, RECIPES, WEIGHTS_ONLY, Recipe
from earmark_quantize.rewrite import quantize

CALIBRATION_CLIPS = 10

Chosen = tuple[Encoder, onnx.ModelProto]

log = logging.getLogger("earmark.export")


class Selection:
    def __init__(self, blueprint: Blueprint, sounds: Sounds, checking_clips: int) -> None:
        self.blueprint, self.graphs, self.sounds = blueprint, blueprint.graphs, sounds
        self.checking_clips = checking_clips
        self.framewise = any(head.frame for head in self.graphs.manifest.heads)
        window = self.graphs.manifest.windowing.length
        log.info("calibrating")
        self.unfolded = blueprint.stem_as_products() if blueprint.stem_as_products else None
        calibration = draw_clips(sounds.fitting, CALIBRATION_CLIPS, window)
        self.plan = make_plan(self.unfolded or self.graphs.encoder, map(self.graphs.features, calibration))
        self.judge = self._judge(window)

    def general_encoders(self) -> list[Chosen]:
        """For windows of any length, with no approximation but rounding."""
        cpu = self._required(self._general_candidates())
        if cpu.recipe == WEIGHTS_ONLY.name:
            return [_chosen("cpu.onnx", ("cpu", "wasm", "gpu"), cpu)]
        gpu = self._required(iter([self._candidate(self.graphs.encoder, WEIGHTS_ONLY)]))
        return [_chosen("cpu.onnx", ("cpu", "wasm"), cpu), _chosen("gpu.onnx", ("gpu",), gpu)]

    def shortcut_encoders(self) -> Iterator[Chosen]:
        for index, shortcut in enumerate(self.blueprint.shortcuts):
            log.info("fitting a shortcut for clips of up to %g s", shortcut.longest / SAMPLE_RATE)
            if verdict := self._judge(shortcut.longest).first_faithful(self._shortcut_candidates(shortcut)):
                yield _chosen(f"short{index}.onnx", ("cpu", "wasm"), verdict, shortcut.longest)

    def _judge(self, longest: int) -> Judge:
        log.info("running the float graph on %d clips", self.checking_clips)
        # Events need room, so a model that finds them is judged on longer clips.
        shortest = longest // 8 if self.framewise else 0
        return Judge(self.graphs, draw_clips(self.sounds.checking, self.checking_clips, longest, shortest))

    def _candidate(self, graph: onnx.ModelProto, recipe: Recipe, suffix: str = "") -> Candidate:
        return recipe.name + suffix, partial(quantize, graph, self.plan, recipe)

    def _general_candidates(self) -> Iterator[Candidate]:
        if self.unfolded:
            yield self._candidate(self.unfolded, INT8, "+stem")
        for recipe in RECIPES:
            yield self._candidate(self.graphs.encoder, recipe)

    def _shortcut_candidates(self, shortcut: Shortcut) -> Iterator[Candidate]:
        # A frame head's correction learns from every token, and so needs far fewer clips.
        count = self.checking_clips // 2 if self.framewise else 2 * self.checking_clips
        clips = draw_clips(self.sounds.fitting, count, shortcut.longest, seed=1)
        collapser = Collapser(shortcut.tower, [self.graphs.features(clip) for clip in clips])
        prepare = partial(quantize, plan=self.plan, recipe=PER_TOKEN)

        def build(stand_ins: int) -> onnx.ModelProto:
            return prepare(collapsed_graph(shortcut.tower, collapser.fit(stand_ins, prepare, False), False))

        for stand_ins in shortcut.stand_ins:
            yield f"{PER_TOKEN.name}+collapse{stand_ins}", partial(build, stand_ins)

    def _required(self, candidates: Iterator[Candidate]) -> Verdict:
        if verdict := self.judge.first_faithful(candidates):
            return verdict
        missed = "; ".join(self.judge.last_shortfalls)
        raise FidelityError(
            f"{self.graphs.manifest.name} is not faithful even with only its weights in 8 bits: {missed}"
        )


def _chosen(file: str, devices: tuple[DeviceKind, ...], verdict: Verdict, longest: int | None = None) -> Chosen:
    figures = {name: round(value, 5) for name, value in verdict.figures.items()}
    return Encoder(file, devices, verdict.recipe, longest is not None, longest, figures), verdict.graph
