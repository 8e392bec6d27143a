"""Make an event's score the chance that it is right, judged on scenes of the validation groups."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from earmark.spans import SpanJoiner
from earmark_train.voice.batches import Batch
from earmark_train.voice.blueprint import MIN_LENGTH_FRAMES, head_with
from earmark_train.voice.network import PRESENCES, VoiceNetwork, scores_of
from earmark_train.voice.spec import BURSTS, LABELS

LEAST_SCORE = 0.2
FIRST_BURST = len(LABELS) - len(BURSTS)


@torch.no_grad()
def calibrate(network: VoiceNetwork, batches: Iterator[Batch]) -> None:
    """Fit three numbers into the head: a slope and an offset for the presence of a burst, and a slope for its types."""
    events = [event for batch in batches for event in burst_events(network(batch.features), batch.targets)]
    logits, labels, right = (torch.stack(column) for column in zip(*events, strict=True))

    def loss(numbers: np.ndarray) -> float:
        slopes, offsets = _correction(numbers)
        scores = scores_of(logits.double() * slopes + offsets).gather(1, labels[:, None])[:, 0]
        return functional.binary_cross_entropy(scores, right.double()).item()

    slopes, offsets = _correction(minimize(loss, np.array([1.0, -0.5, 1.0]), method="Nelder-Mead").x)
    network.head.weight *= slopes[:, None]
    network.head.bias.mul_(slopes).add_(offsets)


def burst_events(logits: Tensor, targets: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For each event in a batch of scenes: the logits at its peak, its label, and whether that burst is there."""
    rule = head_with([LEAST_SCORE] * len(LABELS)).events
    assert rule
    for frames, truth in zip(logits, targets, strict=True):
        scores, joiner = scores_of(frames), SpanJoiner(rule)
        for span in joiner.push(scores.numpy()) + joiner.finish():
            if span.label >= FIRST_BURST and span.end - span.start >= MIN_LENGTH_FRAMES:
                peak = span.start + scores[span.start : span.end, span.label].argmax()
                yield frames[peak], torch.tensor(span.label), truth[span.start : span.end, span.label].max() >= 0.5


def _correction(numbers: np.ndarray) -> tuple[Tensor, Tensor]:
    slope, offset, type_slope = numbers.tolist()
    others, types = PRESENCES - 1, len(BURSTS)
    slopes, offsets = [1.0] * others + [slope] + [type_slope] * types, [0.0] * others + [offset] + [0.0] * types
    return torch.tensor(slopes), torch.tensor(offsets)
