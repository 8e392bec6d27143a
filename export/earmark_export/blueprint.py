"""All that a bundle is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnx

from earmark_export.towers.padded import PaddedTower
from earmark_quantize.judge import Graphs


@dataclass(frozen=True)
class Shortcut:
    """A graph with collapsed padding to try, for windows of up to `longest` samples."""

    tower: PaddedTower
    longest: int
    # How many tokens stand for the padding, fewest first.
    stand_ins: tuple[int, ...]
    # Whether, if the fewest fall short, a correction fitted to far more clips is worth a longer export.
    worth_more_clips: bool = False


@dataclass(frozen=True)
class Blueprint:
    """`graphs.encoder` is the float graph that all others are held to."""

    graphs: Graphs
    # The same sums, with the stem's convolutions as products, which can run in 8 bits.
    stem_as_products: Callable[[], onnx.ModelProto] | None = None
    shortcuts: tuple[Shortcut, ...] = ()
    # The upstream PyTorch encoder, which benchmarks compare with, and the head on its tokens, if it has one.
    original: object = None
    original_head: Callable[[Any], Any] | None = None
    # From the share of a window's tokens that is kept to the float graph that merges the others.
    merged: Callable[[float], onnx.ModelProto] | None = None
