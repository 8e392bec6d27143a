"""Which builds of an encoder go into its bundle: for each use, the fastest that the judge passes."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import onnx

from earmark.features import Floats, LogMel
from earmark.manifest import DeviceKind, Encoder
from earmark_export.blueprint import Blueprint, Shortcut
from earmark_export.collapse import Collapser, collapsed_graph
from earmark_export.errors import FidelityError
from earmark_export.merging import Merge, merged_graph
from earmark_export.sounds import SAMPLE_RATE, Sounds, draw_clips
from earmark_export.towers.padded import PaddedTower
from earmark_quantize.attention import with_integer_attention, with_plain_attention
from earmark_quantize.judge import Candidate, Judge, Verdict
from earmark_quantize.plan import make_plan
from earmark_quantize.recipes import INT8, PER_TOKEN, RECIPES, WEIGHTS_ONLY, Recipe
from earmark_quantize.rewrite import quantize

CALIBRATION_CLIPS = 10
STEM = "+stem"
# A user's clips differ less from each other than the judge's do, which makes the same error count for more.
LEAST_SHORTCUT_COSINE = 0.98
MERGES = (Merge(0.25, 0.8), Merge(0.34, 0.5), Merge(0.5, 0.4))
# Attention is a large part of the time only in windows this long.
LONG_WINDOW_FRAMES = 1000

Chosen = tuple[Encoder, onnx.ModelProto]

log = logging.getLogger("earmark.export")


class Selection:
    def __init__(self, blueprint: Blueprint, sounds: Sounds, checking_clips: int) -> None:
        self.blueprint, self.graphs, self.sounds = blueprint, blueprint.graphs, sounds
        self.checking_clips = checking_clips
        self.framewise = any(head.frame for head in self.graphs.manifest.heads)
        self.window = self.graphs.manifest.windowing.length
        self.stem_is_rounded = False
        log.info("calibrating")
        self.unfolded = blueprint.stem_as_products() if blueprint.stem_as_products else None
        calibration = draw_clips(sounds.fitting, CALIBRATION_CLIPS, self.window)
        self.plan = make_plan(self.unfolded or self.graphs.encoder, map(self.graphs.features, calibration))
        self.judge = Judge(self.graphs)
        self.judge.add(self._clips(checking_clips, self.window))

    def general_encoders(self) -> list[Chosen]:
        """For windows of any length, with no approximation but rounding."""
        cpu = self.judge.first_faithful(self._general_candidates()) or self._with_more_clips()
        self.stem_is_rounded = cpu.recipe.endswith(STEM)
        if cpu.recipe == WEIGHTS_ONLY.name:
            return [_chosen("cpu.onnx", ("cpu", "wasm"), cpu), _for_gpus(cpu)]
        halved = ("float16-weights", partial(quantize, self.graphs.encoder, {}, WEIGHTS_ONLY))
        gpu = self.judge.first_faithful([self._candidate(self.graphs.encoder, WEIGHTS_ONLY), halved])
        gpu = gpu or self._with_more_clips()
        if wasm := self.judge.first_faithful(self._wasm_candidates(cpu)):
            on_processors = [_chosen("cpu.onnx", ("cpu",), cpu), _chosen("wasm.onnx", ("wasm",), wasm)]
        else:
            on_processors = [_chosen("cpu.onnx", ("cpu", "wasm"), cpu)]
        return [*on_processors, _for_gpus(gpu)]

    def shortcut_encoders(self) -> Iterator[Chosen]:
        for index, shortcut in enumerate(self.blueprint.shortcuts):
            log.info("fitting a shortcut for clips of up to %g s", shortcut.longest / SAMPLE_RATE)
            judge = self.judge.for_clips_up_to(shortcut.longest, LEAST_SHORTCUT_COSINE)
            judge.add(self._clips(max(self.checking_clips - len(judge.clips), 2), shortcut.longest))
            if verdict := judge.first_faithful(self._shortcut_candidates(shortcut)):
                yield _chosen(f"short{index}.onnx", ("cpu", "wasm"), verdict, shortcut.longest, approximate=True)
        if tower := self.blueprint.mergeable:
            judge = self.judge.for_clips_up_to(self.window, LEAST_SHORTCUT_COSINE)
            if verdict := judge.first_faithful(self._merging_candidate(tower, merge) for merge in MERGES):
                # On a CPU it gains a seventh, which is not worth its error on clips that are much alike.
                yield _chosen("merged.onnx", ("wasm",), verdict, approximate=True)

    def _merging_candidate(self, tower: PaddedTower, merge: Merge) -> Candidate:
        name = f"{INT8.name}+merge{merge.share:.0%}"
        return name, lambda: quantize(merged_graph(tower, merge, self.stem_is_rounded), self.plan, INT8)

    def _clips(self, count: int, longest: int, seed: int = 0) -> list[Floats]:
        # Events need room, so a model that finds them is judged on longer clips.
        return draw_clips(self.sounds.checking, count, longest, longest // 8 if self.framewise else 0, seed)

    def _candidate(self, graph: onnx.ModelProto, recipe: Recipe, suffix: str = "") -> Candidate:
        return recipe.name + suffix, partial(quantize, graph, self.plan, recipe)

    def _general_candidates(self) -> Iterator[Candidate]:
        if self.unfolded:
            # A waveform's quiet moments are brought up to level after the stem, and their rounding errors with them.
            on_waveform = not isinstance(self.graphs.manifest.front_end, LogMel)
            yield self._candidate(self.unfolded, PER_TOKEN if on_waveform else INT8, STEM)
        for recipe in RECIPES:
            yield self._candidate(self.graphs.encoder, recipe)

    def _with_more_clips(self) -> Verdict:
        """A share of a few dozen clips can miss by chance, so the last resort is judged on four times as many."""
        self.judge.add(self._clips(3 * self.checking_clips, self.window, seed=2))
        if verdict := self.judge.first_faithful([self._candidate(self.graphs.encoder, WEIGHTS_ONLY)]):
            return verdict
        name, missed = self.graphs.manifest.name, "; ".join(self.judge.last_shortfalls)
        raise FidelityError(f"{name} is not faithful even with only its weights in 8 bits ({missed}); try --calibrate")

    def _wasm_candidates(self, cpu: Verdict) -> Iterator[Candidate]:
        front_end = self.graphs.manifest.front_end
        long = isinstance(front_end, LogMel) and (front_end.full_frames or 0) >= LONG_WINDOW_FRAMES
        if long and any(node.op_type == "MultiHeadAttention" for node in cpu.graph.graph.node):
            yield f"{cpu.recipe}+attention", partial(with_integer_attention, cpu.graph)

    def _shortcut_candidates(self, shortcut: Shortcut) -> Iterator[Candidate]:
        # A frame head's correction learns from every token, and so needs far fewer clips.
        count = self.checking_clips // 2 if self.framewise else self.checking_clips
        clips = draw_clips(self.sounds.fitting, count + 1, shortcut.longest, seed=1)[:-1]
        collapser = Collapser(shortcut.tower, [self.graphs.features(clip) for clip in clips])
        prepare = partial(quantize, plan=self.plan, recipe=PER_TOKEN)

        def build(stand_ins: int) -> onnx.ModelProto:
            return prepare(collapsed_graph(shortcut.tower, collapser.fit(stand_ins, prepare)))

        for stand_ins in shortcut.stand_ins:
            yield f"{PER_TOKEN.name}+collapse{stand_ins}", partial(build, stand_ins)


def _for_gpus(verdict: Verdict) -> Chosen:
    """The same sums, so the verdict holds."""
    return _chosen("gpu.onnx", ("gpu",), replace(verdict, graph=with_plain_attention(verdict.graph)))


def _chosen(
    file: str, devices: tuple[DeviceKind, ...], verdict: Verdict, longest: int | None = None, approximate: bool = False
) -> Chosen:
    figures = {name: round(value, 5) for name, value in verdict.figures.items()}
    return Encoder(file, devices, verdict.recipe, approximate, longest, figures), verdict.graph
