"""Round each product's weights, and find out by trial what rounding its input will cost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_quantize.calibration import Activations, observe
from earmark_quantize.products import Product, Weights, find_products
from earmark_quantize.rounding import GELU_FLOOR, round_activations, round_weights, token_peaks

# A channel that calibration found quiet may not stay so, so none is raised or lowered further than this.
BALANCING_LIMITS = (1 / 4, 64)
# Without a LayerNorm to fold into, balancing is a pass of its own, which has to earn its time.
NOISE_WORTH_A_PASS = 0.025
GAIN_WORTH_A_PASS = 1.15


@dataclass(frozen=True)
class Trial:
    """One way to round the input: its error relative to the output, and the bias that cancels the error's mean."""

    noise: float
    bias: Floats


@dataclass(frozen=True)
class RoundedProduct:
    integers: NDArray[np.int8]
    scale: Floats
    unrounded: Trial
    per_tensor: Trial
    per_token: Trial
    # Whether the input has large negative values. After GELU it has none.
    signed: bool
    # The input's channels are evened out by a LayerNorm's gain and bias, by a factor for each, or not at all.
    norm: tuple[Floats, Floats] | None = None
    factors: Floats | None = None


# By the name of the float weights.
Plan = dict[str, RoundedProduct]


def make_plan(model: onnx.ModelProto, features: Iterable[Floats]) -> Plan:
    """The plan serves every graph that has the same weights."""
    products, weights = find_products(model), Weights(model)
    # Weights that several products use fit no single one's input, so they stay as they are.
    uses = Counter(product.weight for product in products)
    products = [product for product in products if uses[product.weight] == 1]
    seen = observe(model, (product.input for product in products), features) if products else {}
    return {product.weight: _plan_product(product, weights, seen[product.input]) for product in products}


def _plan_product(product: Product, weights: Weights, seen: Activations) -> RoundedProduct:
    matrix = weights[product.weight]
    bias = weights[product.bias] if product.bias else np.zeros(matrix.shape[1], np.float32)
    if product.norm:
        centre = seen.tokens.mean(axis=(0, 1))
        spread = _spread(matrix, seen, centre)
        gain, shift = weights[product.norm.input[1]], weights[product.norm.input[2]]
        rounded = _try(matrix * spread[:, None], bias + centre @ matrix, seen.shifted(centre, spread))
        return replace(rounded, norm=(gain / spread, (shift - centre) / spread))
    plain = _try(matrix, bias, seen)
    if plain.per_token.noise < NOISE_WORTH_A_PASS:
        return plain
    spread = _spread(matrix, seen, 0)
    balanced = replace(
        _try(matrix * spread[:, None], bias, seen.shifted(0, spread), plain.signed), factors=np.reciprocal(spread)
    )
    return balanced if balanced.per_token.noise * GAIN_WORTH_A_PASS < plain.per_token.noise else plain


def _spread(matrix: Floats, seen: Activations, centre: Floats | float) -> Floats:
    """Split each channel's range evenly between the input and the weights (SmoothQuant, arXiv 2211.10438)."""
    reach = np.maximum(seen.highest.max(axis=(0, 1)) - centre, centre - seen.lowest.min(axis=(0, 1)))
    spread = np.sqrt((reach + 1e-6) / (np.sqrt(np.mean(matrix**2, axis=1)) + 1e-9))
    limited: Floats = np.clip(spread / np.median(spread), *BALANCING_LIMITS)
    return limited


def _try(matrix: Floats, bias: Floats, seen: Activations, signed: bool | None = None) -> RoundedProduct:
    integers, scale = round_weights(matrix)
    rounded_matrix = integers * scale
    signed = bool(seen.lowest.min() < -GELU_FLOOR) if signed is None else signed
    exact = _rows(seen.tokens) @ matrix
    signal = float(exact.std(axis=0).mean()) + 1e-12

    def trial(tokens: Floats) -> Trial:
        errors = exact - _rows(tokens) @ rounded_matrix
        return Trial(float(errors.std(axis=0).mean()) / signal, bias + _steady_part(errors, len(tokens)))

    per_tensor = round_activations(seen.tokens, seen.lowest.min(2, keepdims=True), seen.highest.max(2, keepdims=True))
    peaks = token_peaks(seen.tokens, signed)
    level = seen.tokens / peaks
    per_token = round_activations(level, level.min((1, 2), keepdims=True), level.max((1, 2), keepdims=True)) * peaks
    return RoundedProduct(integers, scale, trial(seen.tokens), trial(per_tensor), trial(per_token), signed)


def _steady_part(errors: Floats, clips: int) -> Floats:
    """The mean error, less so far as the clips disagree on it: a chance offset would never average out."""
    by_clip = errors.reshape(clips, -1, errors.shape[1]).mean(axis=1)
    mean: Floats = by_clip.mean(axis=0)
    chance = float(by_clip.var(axis=0).sum()) / max(clips - 1, 1)
    return mean * max(1 - chance / (float(mean @ mean) + 1e-30), 0)


def _rows(tokens: Floats) -> Floats:
    return tokens.reshape(-1, tokens.shape[-1])
