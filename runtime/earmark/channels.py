"""Mix channels to one without losing sound."""

from collections.abc import Iterable, Iterator

import numpy as np

from earmark.features import Floats

BLOCK_SECONDS = 0.25
MEMORY_SECONDS = 2.0
RAMP_SECONDS = 0.005
SILENT_POWER_RATIO = 1e-5
OPPOSED_CORRELATION = 0.5


def mix_down(blocks: Iterable[Floats], sample_rate: int) -> Iterator[Floats]:
    """[channels, samples] to [samples]: the mean, less channels not yet heard, with opposed ones turned over.

    The choice is made on a fixed grid and from the past alone, so the sizes of the blocks do not matter.
    """
    size = round(BLOCK_SECONDS * sample_rate)
    mixer = _Mixer(round(RAMP_SECONDS * sample_rate))
    held: list[Floats] = []
    count = 0
    for block in blocks:
        if len(block) == 1:
            yield block[0]
            continue
        held.append(block)
        count += block.shape[1]
        if count >= size:
            joined = np.concatenate(held, axis=1)
            whole = count - count % size
            yield np.concatenate([mixer.mix(joined[:, start : start + size]) for start in range(0, whole, size)])
            held, count = [joined[:, whole:]], count - whole
    if count:
        yield mixer.mix(np.concatenate(held, axis=1))


class _Mixer:
    def __init__(self, ramp_length: int) -> None:
        self.ramp = np.linspace(1, 0, ramp_length, dtype=np.float32)
        self.weights: Floats | None = None

    def mix(self, block: Floats) -> Floats:
        if self.weights is None:
            self.covariance = np.zeros((len(block), len(block)))
            self.loudest_power = np.zeros(len(block))
            self.signs = np.ones(len(block), np.float32)
        weights = self._weigh(block)
        mono: Floats = np.einsum("c,cn->n", weights, block)
        if self.weights is not None and not np.array_equal(weights, self.weights):
            # A sudden change of weights would click.
            start = block[:, : len(self.ramp)]
            mono[: len(self.ramp)] += np.einsum("c,cn->n", self.weights - weights, start) * self.ramp[: len(mono)]
        self.weights = weights
        return mono

    def _weigh(self, block: Floats) -> Floats:
        centred = block - block.mean(axis=1, keepdims=True)
        self.covariance *= 1 - BLOCK_SECONDS / MEMORY_SECONDS
        self.covariance += np.einsum("an,bn->ab", centred, centred)
        power = self.covariance.diagonal()
        np.maximum(self.loudest_power, power, out=self.loudest_power)
        heard = self.loudest_power >= SILENT_POWER_RATIO * self.loudest_power.max()

        lead = power.argmax()
        clear = np.abs(self.covariance[lead]) > OPPOSED_CORRELATION * np.sqrt(power * power[lead])
        self.signs = np.where(clear, np.sign(self.covariance[lead]) * self.signs[lead], self.signs).astype(np.float32)
        self.signs *= self.signs[heard.argmax()]
        weights: Floats = (self.signs * heard / heard.sum()).astype(np.float32)
        return weights
