"""Which builds of an encoder go into its bundle: for each use, the fastest that the judge passes."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import onnx

from earmark.features import SAMPLE_RATE, Floats, LogMel
from earmark.manifest import DeviceKind, Encoder
from earmark_export.blueprint import Blueprint, Shortcut
from earmark_export.collapse import Collapser, collapsed_graph
from earmark_export.errors import FidelityError
from earmark_export.sounds import Sounds, draw_clips
from earmark_quantize.attention import Pooling, with_integer_attention, with_plain_attention
from earmark_quantize.judge import Candidate, Judge, Verdict, first_faithful_to_all
from earmark_quantize.plan import make_plan
from earmark_quantize.pooling import PoolingErrors, choose_pooling, pooling_errors
from earmark_quantize.recipes import INT8, LEAN, PER_TOKEN, RECIPES, WEIGHTS_ONLY, Recipe
from earmark_quantize.rewrite import quantize

# A model that does not pad has far fewer tokens in each clip.
PADDED_CALIBRATION_CLIPS, CALIBRATION_CLIPS = 10, 24
# A user's clips differ less from each other than the judge's do, which makes the same error count for more.
SHORTCUT_BARS = {"centred_cosine": 0.98, "score_error": 0.1}
# Attention is a large part of the time only in windows this long.
LONG_WINDOW_FRAMES = 1000
KEPT_KEY_SHARES = (0.6, 0.7, 0.8, 0.9)
KEPT_TOKEN_SHARES = (0.6, 0.65, 0.7, 0.8)
POOLING_CLIPS = 6
MORE_CLIPS_SEEDS = range(12, 18)
# Long windows of one kind of sound differ still less: there, the error counts up to four times as much.
LONG_BARS = SHORTCUT_BARS | {"centred_cosine": 0.995}

Chosen = tuple[Encoder, onnx.ModelProto]

log = logging.getLogger("earmark.export")


@dataclass(frozen=True)
class Build:
    """A recipe, and what runs in 8 bits beside the blocks' products."""

    recipe: Recipe
    stem: bool = False
    attention: Literal["scores", "attention"] | None = None
    # Whether idle feed-forward units are left out.
    thin: bool = False
    # The share of the attention's keys that is left after pooling.
    keys: float = 1.0
    # The share of the tokens that is left after merging.
    tokens: float = 1.0

    @property
    def name(self) -> str:
        parts = self.recipe.name, "stem" * self.stem, self.attention, "thin" * self.thin
        shares = {"keys": self.keys, "tokens": self.tokens}
        fewer = (f"{what}{share * 100:.0f}" for what, share in shares.items() if share < 1)
        return "+".join(filter(None, (*parts, *fewer)))


class Selection:
    def __init__(self, blueprint: Blueprint, sounds: Sounds, checking_clips: int) -> None:
        self.blueprint, self.graphs, self.sounds = blueprint, blueprint.graphs, sounds
        self.checking_clips = checking_clips
        manifest = self.graphs.manifest
        self.framewise = any(head.frame for head in manifest.heads)
        self.window = manifest.windowing.length
        padded_frames = manifest.front_end.full_frames or 0 if isinstance(manifest.front_end, LogMel) else 0
        fused = any(node.op_type == "MultiHeadAttention" for node in self.graphs.encoder.graph.node)
        self.attends_long = fused and padded_frames >= LONG_WINDOW_FRAMES
        log.info("calibrating")
        self.unfolded = blueprint.stem_as_products() if blueprint.stem_as_products else None
        count = PADDED_CALIBRATION_CLIPS if padded_frames else CALIBRATION_CLIPS
        calibration = self._fitting_features(count, self.window, self._shortest(self.window))
        self.plan = make_plan(self.unfolded or self.graphs.encoder, calibration)
        self.has_idle_units = any(product.kept for product in self.plan.values())
        self._builds: dict[str, Build] = {}
        self.judge = Judge(self.graphs)
        self.judge.add(self._clips(checking_clips, self.window))

    def general_encoders(self) -> list[Chosen]:
        """For windows of any length, with no approximation but rounding."""
        cpu = self.judge.first_faithful(map(self._candidate, self._cpu_builds())) or self._with_more_clips()
        if cpu.recipe == WEIGHTS_ONLY.name:
            return [_chosen("cpu.onnx", ("cpu", "wasm"), cpu), _for_gpus(cpu)]
        halved = ("float16-weights", partial(quantize, self.graphs.encoder, {}, WEIGHTS_ONLY))
        gpu = self.judge.first_faithful([self._candidate(Build(WEIGHTS_ONLY)), halved]) or self._with_more_clips()
        for_wasm = [replace(self._builds[cpu.recipe], attention="attention")] if self.attends_long else []
        if wasm := self.judge.first_faithful(map(self._candidate, for_wasm)):
            return [_chosen("cpu.onnx", ("cpu",), cpu), _chosen("wasm.onnx", ("wasm",), wasm), _for_gpus(gpu)]
        return [_chosen("cpu.onnx", ("cpu", "wasm"), cpu), _for_gpus(gpu)]

    def shortcut_encoders(self) -> Iterator[Chosen]:
        for index, shortcut in enumerate(self.blueprint.shortcuts):
            log.info("fitting a shortcut for clips of up to %g s", shortcut.longest / SAMPLE_RATE)
            judge = self.judge.for_clips_of(0, shortcut.longest, SHORTCUT_BARS)
            judge.add(self._clips(max(self.checking_clips - len(judge.clips), 2), shortcut.longest))
            if verdict := judge.first_faithful(self._shortcut_candidates(shortcut)):
                yield _chosen(f"short{index}.onnx", ("cpu", "wasm"), verdict, shortcut.longest, approximate=True)

    def long_encoders(self, general: list[Chosen], shortcuts: list[Chosen]) -> Iterator[Chosen]:
        """The general encoders with fewer tokens, units or keys, for the windows that no shortcut takes."""
        builds = [(encoder, self._builds[encoder.recipe]) for encoder, _ in general if "gpu" not in encoder.devices]
        if not (builds := [(encoder, build) for encoder, build in builds if build.attention]):
            return
        log.info("looking for what long windows can spare")
        shortest = max([self.window // 8, *(encoder.longest or 0 for encoder, _ in shortcuts)])
        judges = [self._long_judge(shortest, self.checking_clips * 2 // 3, seed=3)]
        if self.blueprint.merged:
            # Padding merges at no cost, and would hide what a full window loses.
            judges.insert(0, self._long_judge(self.window, self.checking_clips // 2, seed=5))

        @cache
        def errors() -> PoolingErrors:
            fitting = self._fitting_features(POOLING_CLIPS + 1, self.window, shortest, seed=3)[:-1]
            return pooling_errors(self.unfolded or self.graphs.encoder, fitting)

        def candidate(build: Build) -> Candidate:
            return self._candidate(build, choose_pooling(errors(), build.keys) if build.keys < 1 else None)

        failed = 0
        for encoder, build in builds:
            # WebAssembly's build rounds more than the CPU's, so it cannot spare more.
            quicker = self._quicker_builds(build)
            if not (verdict := first_faithful_to_all(judges, map(candidate, quicker[failed:]))):
                return
            yield _chosen(f"long-{encoder.file}", encoder.devices, verdict, approximate=True)
            failed = quicker.index(self._builds[verdict.recipe])

    def _quicker_builds(self, build: Build) -> list[Build]:
        # Rounding's noise does not average out in a frame's score. Less of it makes room for fewer units and keys.
        recipe = INT8 if self.framewise and build.recipe == LEAN else build.recipe
        build = replace(build, recipe=recipe, thin=self.has_idle_units and not recipe.float_share)
        return [
            *(replace(build, tokens=share) for share in KEPT_TOKEN_SHARES if self.blueprint.merged),
            *(replace(build, keys=share) for share in KEPT_KEY_SHARES),
            *[build] * build.thin,
        ]

    def _long_judge(self, shortest: int, count: int, seed: int) -> Judge:
        judge = self.judge.for_clips_of(shortest, self.window, LONG_BARS)
        missing = max(count - len(judge.clips), 2)
        judge.add(draw_clips(self.sounds.checking, missing + 1, self.window, shortest, seed)[:-1])
        return judge

    def _fitting_features(self, count: int, longest: int, shortest: int = 0, seed: int = 0) -> list[Floats]:
        """The last is of silence."""
        return [self.graphs.features(clip) for clip in draw_clips(self.sounds.fitting, count, longest, shortest, seed)]

    def _clips(self, count: int, longest: int, seed: int = 0) -> list[Floats]:
        return draw_clips(self.sounds.checking, count, longest, self._shortest(longest), seed)

    def _shortest(self, longest: int) -> int:
        """Events need room, so a model that finds them hears longer clips."""
        return longest // 8 if self.framewise else 0

    def _cpu_builds(self) -> Iterator[Build]:
        # In a long window, a pass over the tokens no longer runs in the cache.
        for recipe in (LEAN, INT8, PER_TOKEN) if self.attends_long else (INT8, PER_TOKEN):
            yield Build(recipe, bool(self.unfolded), "scores" if self.attends_long else None)
        yield from map(Build, RECIPES)

    def _candidate(self, build: Build, pooling: Pooling | None = None) -> Candidate:
        self._builds[build.name] = build

        def make() -> onnx.ModelProto:
            rounded = quantize(self._float_graph(build), self.plan, build.recipe, build.thin)
            if not build.attention:
                return rounded
            return with_integer_attention(rounded, build.attention == "attention", pooling)

        return build.name, make

    def _float_graph(self, build: Build) -> onnx.ModelProto:
        if build.tokens < 1 and self.blueprint.merged:
            return self.blueprint.merged(build.tokens)
        return self.unfolded if build.stem and self.unfolded else self.graphs.encoder

    def _with_more_clips(self) -> Verdict:
        """A share of a few dozen clips can miss by chance, so the last resort is judged on four times as many."""
        self.judge.add(self._clips(3 * self.checking_clips, self.window, seed=2))
        if verdict := self.judge.first_faithful([self._candidate(Build(WEIGHTS_ONLY))]):
            return verdict
        name, missed = self.graphs.manifest.name, "; ".join(self.judge.last_shortfalls)
        raise FidelityError(f"{name} is not faithful even with only its weights in 8 bits ({missed}); try --calibrate")

    def _shortcut_candidates(self, shortcut: Shortcut) -> Iterator[Candidate]:
        # A frame head's correction learns from every token, and so needs far fewer clips.
        count = self.checking_clips // 2 if self.framewise else self.checking_clips

        def draw(seed: int) -> list[Floats]:
            return self._fitting_features(count + 1, shortcut.longest, seed=seed)[:-1]

        collapser = Collapser(shortcut.tower, draw(1))
        prepare = partial(quantize, plan=self.plan, recipe=INT8, thin=True)

        def candidate(stand_ins: int) -> Candidate:
            name = f"{Build(INT8, thin=self.has_idle_units).name}+collapse{stand_ins}"
            return name, lambda: prepare(collapsed_graph(shortcut.tower, collapser.fit(stand_ins, prepare)))

        if shortcut.worth_more_clips:
            yield candidate(shortcut.stand_ins[0])
            log.info("fitting the shortcut to %d more clips", count * len(MORE_CLIPS_SEEDS))
            collapser.add([features for seed in MORE_CLIPS_SEEDS for features in draw(seed)])
        yield from map(candidate, shortcut.stand_ins)


def _for_gpus(verdict: Verdict) -> Chosen:
    """The same sums, so the verdict holds."""
    return _chosen("gpu.onnx", ("gpu",), replace(verdict, graph=with_plain_attention(verdict.graph)))


def _chosen(
    file: str, devices: tuple[DeviceKind, ...], verdict: Verdict, longest: int | None = None, approximate: bool = False
) -> Chosen:
    figures = {name: round(value, 5) for name, value in verdict.figures.items()}
    return Encoder(file, devices, verdict.recipe, approximate, longest, figures), verdict.graph
