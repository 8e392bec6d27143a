"""Encoders that pad every clip to one length, and attend to the padding."""

from abc import ABC, abstractmethod

import onnx

from earmark.features import Floats
from earmark_export.layers import Norm
from earmark_export.transformer import Block
from earmark_quantize.graph import Graph, Value


class PaddedTower(ABC):
    """The steps are apart so that `earmark_export.collapse` can run them on fewer tokens.

    Tokens are in order of time, so the padding is always the tail.
    """

    blocks: list[Block]
    positions: Floats
    final_norm: Norm
    bands: int

    @abstractmethod
    def all_tokens(self, features: Value, as_products: bool) -> Value:
        """[batch, tokens, width], without their positions."""

    @abstractmethod
    def real_tokens(self, features: Value) -> tuple[Value, Value]:
        """The tokens that the clip affects directly, and one that hears only padding."""

    @abstractmethod
    def needed(self, features: Value) -> Value | int | None:
        """How many leading tokens `pool` reads. None for all."""

    @abstractmethod
    def pool(self, tokens: Value, stand_ins: tuple[Value, Value] | None = None) -> Value:
        """What the outputs are made from. `stand_ins` are tokens that follow, and how many each stands for."""

    @abstractmethod
    def finish(self, pooled: Value) -> None:
        """Add the graph's outputs."""

    def input(self, graph: Graph) -> Value:
        return graph.input("features", ["batch", "frames", self.bands])

    def states(self, features: Value, as_products: bool = False, keep: Value | int | None = None) -> list[Value]:
        """The tokens that go into each block, and those that the last gives."""
        states = [self.all_tokens(features, as_products) + self.positions]
        for block in self.blocks:
            states.append(block(states[-1], keep=keep if block is self.blocks[-1] else None))
        return states

    def graph(self, as_products: bool = False) -> onnx.ModelProto:
        graph = Graph()
        features = self.input(graph)
        pooled = self.pool(self.states(features, as_products, self.needed(features))[-1])
        # What follows is cheap, and turns small differences into the answer.
        with graph.in_float():
            self.finish(pooled)
        return graph.model()
