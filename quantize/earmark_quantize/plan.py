"""Round each product's weights, and find out by trial what rounding its input will cost."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from earmark.features import Floats
from earmark_quantize.calibration import Activations, Sightings, observe
from earmark_quantize.idle_units import StandIns, feed_forward_layers, rank_units
from earmark_quantize.mixing import mix
from earmark_quantize.products import Product, Weights, find_products
from earmark_quantize.recipes import PER_TOKEN
from earmark_quantize.rounding import best_zero, round_activations, round_weights, token_steps

# A channel that calibration found quiet may not stay so, so none is raised or lowered further than this,
# against one that is in use. After GELU, most channels may have been silent throughout.
BALANCING_LIMITS = (1 / 4, 32)
IN_USE_PERCENTILE = 90
# Without a LayerNorm to fold into, balancing is a pass of its own, which has to earn its time.
NOISE_WORTH_A_PASS = 0.025
GAIN_WORTH_A_PASS = 1.15

Order = NDArray[np.intp] | slice
AS_THEY_ARE = slice(None)


@dataclass(frozen=True)
class Trial:
    """One way to round the input: its error relative to the output, and the bias that cancels the error's mean."""

    noise: float
    # A product that had none gets none: its input may be so quiet that the mean error would drown it.
    bias: Floats | None


@dataclass(frozen=True)
class RoundedProduct:
    integers: NDArray[np.int8]
    scale: Floats
    unrounded: Trial
    per_tensor: Trial
    per_token: Trial
    # The byte that stands for 0, when each token has its own step.
    zero: int
    # The input's channels are evened out by a LayerNorm's gain and bias, by a factor for each, or not at all.
    norm: tuple[Floats, Floats] | None = None
    factors: Floats | None = None
    # Whether they are then mixed.
    mixed: bool = False
    # The inputs and outputs that are left without the idle units, which come last.
    kept: tuple[int, int] | None = None
    stand_ins: StandIns | None = None

    @property
    def gain_per_token(self) -> float:
        """The noise that a step for each token takes away, as a share of the output."""
        return math.sqrt(max(self.per_tensor.noise**2 - self.per_token.noise**2, 0))

    def thinned(self) -> RoundedProduct:
        assert self.kept
        rows, columns = self.kept

        def cut(trial: Trial) -> Trial:
            assert trial.bias is not None
            return Trial(trial.noise, trial.bias[:columns] + (self.stand_ins.bias if self.stand_ins else 0))

        factors = None if self.factors is None else self.factors[:rows]
        integers, scale = self.integers[:rows, :columns], self.scale[:columns]
        per_tensor, per_token = cut(self.per_tensor), cut(self.per_token)
        return replace(
            self, integers=integers, scale=scale, per_tensor=per_tensor, per_token=per_token, factors=factors
        )


# By the name of the float weights.
Plan = dict[str, RoundedProduct]


def make_plan(model: onnx.ModelProto, features: Iterable[Floats]) -> Plan:
    """The plan serves every graph that has the same weights."""
    products, weights = find_products(model), Weights(model)
    # Weights that several products use fit no single one's input, so they stay as they are.
    uses = Counter(product.weight for product in products)
    products = [product for product in products if uses[product.weight] == 1]
    seen = observe(model, (product.input for product in products), features) if products else {}
    plan: Plan = {}
    for expand, contract in feed_forward_layers(model, products):
        if units := rank_units(expand, contract, weights, np.concatenate(seen[expand.input].many_tokens)):
            first = _plan_product(expand, weights, seen[expand.input], columns=units.order)
            second = _plan_product(contract, weights, seen[contract.input].reordered(units.order), rows=units.order)
            plan[expand.weight] = replace(first, kept=(len(first.integers), units.kept))
            plan[contract.weight] = replace(second, kept=(units.kept, len(second.scale)), stand_ins=units.stand_ins)
    rest = (product for product in products if product.weight not in plan)
    return plan | {product.weight: _plan_product(product, weights, seen[product.input]) for product in rest}


def _plan_product(
    product: Product, weights: Weights, sightings: Sightings, rows: Order = AS_THEY_ARE, columns: Order = AS_THEY_ARE
) -> RoundedProduct:
    matrix, seen, root = weights[product.weight][rows][:, columns], sightings.activations(), sightings.covariance_root()
    bias = weights[product.bias][columns] if product.bias else None
    if product.norm:
        centre = seen.tokens.mean(axis=(0, 1))
        spread = _spread(matrix, seen, centre)
        gain, shift = weights[product.norm.input[1]], weights[product.norm.input[2]]
        bias = centre @ matrix + (0 if bias is None else bias)
        rounded = _try_mixing(matrix * spread[:, None], bias, seen.shifted(centre, spread), root / spread[:, None])
        return replace(rounded, norm=(gain / spread, (shift - centre) / spread))
    plain = _try(matrix, bias, seen, root)
    if plain.per_token.noise < NOISE_WORTH_A_PASS:
        return plain
    spread = _spread(matrix, seen, 0)
    balanced = _try(matrix * spread[:, None], bias, seen.shifted(0, spread), root / spread[:, None])
    worth_it = balanced.per_token.noise * GAIN_WORTH_A_PASS < plain.per_token.noise
    return replace(balanced, factors=np.reciprocal(spread)) if worth_it else plain


def _try_mixing(matrix: Floats, bias: Floats, seen: Activations, root: Floats) -> RoundedProduct:
    """After a LayerNorm all tokens are equally loud, and mixing does for less what a step for each would."""
    plain = _try(matrix, bias, seen, root)
    if plain.gain_per_token <= PER_TOKEN.per_token_above:
        return plain
    turned = mix(root.T).astype(np.float64)
    mixed_root = np.linalg.cholesky(turned.T @ turned).astype(np.float32)
    return replace(_try(mix(matrix.T).T, bias, seen.mixed(), mixed_root), mixed=True)


def _spread(matrix: Floats, seen: Activations, centre: Floats | float) -> Floats:
    """Split each channel's range evenly between the input and the weights (SmoothQuant, arXiv 2211.10438)."""
    reach = np.maximum(seen.highest.max(axis=(0, 1)) - centre, centre - seen.lowest.min(axis=(0, 1)))
    spread = np.sqrt((reach + 1e-6) / (np.sqrt(np.mean(matrix**2, axis=1)) + 1e-9))
    limited: Floats = np.clip(spread / np.percentile(spread, IN_USE_PERCENTILE), *BALANCING_LIMITS)
    return limited


def _try(matrix: Floats, bias: Floats | None, seen: Activations, root: Floats) -> RoundedProduct:
    integers, scale = round_weights(matrix, root)
    rounded_matrix = integers * scale
    exact = _rows(seen.tokens) @ matrix
    signal = float(exact.std(axis=0).mean()) + 1e-12

    def trial(tokens: Floats) -> Trial:
        errors = exact - _rows(tokens) @ rounded_matrix
        noise = float(errors.std(axis=0).mean()) / signal
        return Trial(noise, None if bias is None else bias + _steady_part(errors, len(tokens)))

    per_tensor = round_activations(seen.tokens, seen.lowest.min(2, keepdims=True), seen.highest.max(2, keepdims=True))
    zero = best_zero(seen.tokens)
    steps = token_steps(seen.tokens, zero)
    per_token = np.rint(seen.tokens / steps) * steps
    return RoundedProduct(integers, scale, trial(seen.tokens), trial(per_tensor), trial(per_token), zero)


def _steady_part(errors: Floats, clips: int) -> Floats:
    """The mean error, less so far as the clips disagree on it: a chance offset would never average out."""
    by_clip = errors.reshape(clips, -1, errors.shape[1]).mean(axis=1)
    mean: Floats = by_clip.mean(axis=0)
    chance = float(by_clip.var(axis=0).sum()) / max(clips - 1, 1)
    return mean * max(1 - chance / (float(mean @ mean) + 1e-30), 0)


def _rows(tokens: Floats) -> Floats:
    return tokens.reshape(-1, tokens.shape[-1])
