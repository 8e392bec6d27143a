"""Round each product's weights, and learn how hard its input is to round."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_quantize.calibration import Activations, observe
from earmark_quantize.products import Product, Weights, find_products
from earmark_quantize.rounding import round_weights

# No channel is evened out further than this, as one that calibration found quiet may not stay so.
MOST_BALANCING = 16.0


@dataclass(frozen=True)
class RoundedProduct:
    integers: NDArray[np.int8]
    scale: Floats
    bias: Floats
    # The gain and bias of a LayerNorm that also centres its channels and evens them out.
    norm: tuple[Floats, Floats] | None
    # How much coarser the input's 8-bit steps are with one scale than with one for each token.
    outliers: float
    # The expected error that rounding each token of the input leaves, relative to the output.
    noise: float
    # Whether the input has large negative values. After GELU it has none.
    signed: bool


# By the name of the float weights.
Plan = dict[str, RoundedProduct]


def make_plan(model: onnx.ModelProto, features: Iterable[Floats]) -> Plan:
    """The plan serves every graph that has the same weights."""
    products, weights = find_products(model), Weights(model)
    seen = observe(model, (product.input for product in products), features) if products else {}
    shared = {product.weight for product in products if sum(other.weight == product.weight for other in products) > 1}
    # Weights that several products use fit no single one's input, so they stay as they are.
    return {p.weight: _round(p, weights, seen[p.input]) for p in products if p.weight not in shared}


def _round(product: Product, weights: Weights, seen: Activations) -> RoundedProduct:
    matrix = weights[product.weight]
    bias = weights[product.bias] if product.bias else np.zeros(matrix.shape[1], np.float32)
    norm = None
    if product.norm:
        centre, spread = _balance(matrix, seen)
        gain, shift = weights[product.norm.input[1]], weights[product.norm.input[2]]
        norm = gain / spread, (shift - centre) / spread
        matrix, bias = matrix * spread[:, None], bias + centre @ matrix
        seen = Activations(*((part - centre) / spread for part in (seen.lowest, seen.highest, seen.tokens)))

    integers, scale = round_weights(matrix)
    # What rounding does to the mean token is known, so the bias takes it back.
    bias = bias + seen.tokens.mean(axis=0) @ (matrix - integers * scale)

    token_peak = _rms(np.abs(seen.tokens).max(axis=1))
    clip_peak = _rms(np.maximum(seen.highest, -seen.lowest).max(axis=1))
    signed = bool(seen.lowest.min() < -0.2)
    step = token_peak * (2 if signed else 1) / 255
    signal = _rms((seen.tokens - seen.tokens.mean(axis=0))[::4] @ matrix)
    noise = step / 12**0.5 * _rms(matrix) * len(matrix) ** 0.5 / signal
    return RoundedProduct(integers, scale, bias.astype(np.float32), norm, clip_peak / token_peak, noise, signed)


def _balance(matrix: Floats, seen: Activations) -> tuple[Floats, Floats]:
    """Split each channel's range evenly between the input and the weights (SmoothQuant, arXiv 2211.10438)."""
    centre = seen.tokens.mean(axis=0)
    reach = np.maximum(seen.highest.max(axis=0) - centre, centre - seen.lowest.min(axis=0))
    spread = np.sqrt((reach + 1e-6) / (np.sqrt(np.mean(matrix**2, axis=1)) + 1e-9))
    return centre, np.clip(spread / np.median(spread), 1 / MOST_BALANCING, MOST_BALANCING)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) + 1e-12
