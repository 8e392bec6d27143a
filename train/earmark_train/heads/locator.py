"""The burst locator's head: a score for each label and token, from timed labels."""

import operator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark import Event
from earmark.events import follow
from earmark.features import Floats
from earmark.manifest import EventRule, Head
from earmark_export.heads import Layout, Stack
from earmark_quantize.graph import Graph
from earmark_train.evaluation.events import Tally, widened
from earmark_train.evaluation.matching import Overlaps
from earmark_train.heads.fitting import Loss, fit, standardiser
from earmark_train.heads.lesson import HEAD_NAME, Lesson
from earmark_train.heads.splits import Round
from earmark_train.heads.surgery import TOKENS
from earmark_train.heads.thresholds import CANDIDATES, DEFAULT, best_threshold
from earmark_train.heads.trained import Trained

HIDDEN, KERNEL, DROPOUT = 128, 7, 0.2
CROP_TOKENS, BATCH, EPOCHS = 75, 16, 12
SCALING_CROPS = 256
# As published: events this close are joined, and shorter ones dropped.
GAP_SECONDS = SHORTEST_SECONDS = 0.1
OFF_RATIO = 0.6
TUNING_IOU = 0.5


class _Network(nn.Module):
    def __init__(self, width: int, hidden: int, labels: int) -> None:
        super().__init__()
        self.proj, self.temporal = nn.Linear(width, hidden), nn.Conv1d(hidden, hidden, KERNEL, padding="same")
        self.out, self.dropout = nn.Linear(hidden, labels), nn.Dropout(DROPOUT)

    def forward(self, tokens: Tensor, real: Tensor) -> Tensor:
        """`real` is 0 where a short crop is padded, so that the convolution sees there what it does at a clip's end."""
        hidden = self.dropout(functional.gelu(self.proj(tokens))) * real
        logits: Tensor = self.out(self.dropout(functional.gelu(self.temporal(hidden.mT).mT)))
        return logits


class _Crops:
    """Stretches of tokens, read from the cache as they are needed. A target of NaN is not learnt from."""

    def __init__(self, lesson: Lesson, indices: list[int], labels: tuple[str, ...]) -> None:
        assert lesson.frame
        self.lesson, self.places, targets = lesson, list[tuple[int, int, int]](), []
        seconds = lesson.frame / lesson.manifest.front_end.sample_rate
        for index in indices:
            heard = lesson.heard[index]
            whole = frame_targets(lesson.plan.dataset.items[index].marks, labels, heard.samples / lesson.frame, seconds)
            for piece in heard.pieces:
                own = whole[piece.start // lesson.frame :][: piece.rows]
                for first in range(0, len(own), CROP_TOKENS):
                    self.places.append((index, piece.first_row + first, min(CROP_TOKENS, piece.rows - first)))
                    targets.append(_padded(own[first : first + CROP_TOKENS]))
        self.targets = torch.from_numpy(np.array(targets, np.float32).reshape(-1, CROP_TOKENS, len(labels)))

    def tokens(self, crops: list[int]) -> Floats:
        places = (self.places[crop] for crop in crops)
        return np.stack([_padded(self.lesson.heard[index].rows(first, count)) for index, first, count in places])


def locator(lesson: Lesson, split: Round) -> Trained:
    labels, settings = tuple(lesson.plan.dataset.classes), lesson.plan.settings
    training, validation = _Crops(lesson, split.train, labels), _Crops(lesson, split.validation, labels)
    some = training.tokens(torch.randperm(len(training.places))[:SCALING_CROPS].tolist()).reshape(
        -1, lesson.heard[0].width
    )
    mean, deviation = standardiser(some[~np.isnan(some[:, 0])])
    network = _Network(len(mean), settings.hidden or HIDDEN, len(labels))
    # Full balance would push the scores of rare labels past every threshold, so it is taken half way.
    share = training.targets.nanmean((0, 1)).nan_to_num(0.5).clamp(1e-4, 0.5)
    weights = ((1 - share) / share).sqrt()

    def on(crops: _Crops) -> tuple[Loss, int]:
        def loss(batch: Tensor) -> Tensor:
            tokens, wanted = torch.from_numpy((crops.tokens(batch.tolist()) - mean) / deviation), crops.targets[batch]
            logits = network(tokens.nan_to_num(), ~tokens[..., :1].isnan())
            return functional.binary_cross_entropy_with_logits(
                logits, wanted.nan_to_num(), ~wanted.isnan(), pos_weight=weights
            )

        return loss, len(crops.places)

    fit(network, on(training), on(validation), settings.epochs, BATCH, EPOCHS)
    stack = replace(Stack.read(network.state_dict(), Layout("gelu")), standardise=(mean, deviation))
    graph = Graph()
    graph.output(
        HEAD_NAME, stack(graph.input(TOKENS, ["batch", "frames", len(mean)])), ["batch", "frames", len(labels)]
    )
    trained = Trained(_head(lesson, split, labels), graph.model(), stack)
    return trained.with_thresholds(_thresholds(trained, lesson, split.validation), OFF_RATIO)


def _head(lesson: Lesson, split: Round, labels: tuple[str, ...]) -> Head:
    assert lesson.frame
    per_second = lesson.manifest.front_end.sample_rate / lesson.frame
    marks = (lesson.plan.dataset.items[index].marks for index in split.train)
    # Labels that never sound together in the data compete for each sound.
    together = {own[i].label for own in marks for i, j, _ in Overlaps(own, own).pairs if own[i].label != own[j].label}
    rivals = tuple(index for index, label in enumerate(labels) if label not in together)
    on = (DEFAULT,) * len(labels)
    rule = EventRule(on, on, round(GAP_SECONDS * per_second), round(SHORTEST_SECONDS * per_second), rivals)
    return Head(HEAD_NAME, labels, lesson.families(labels), "sigmoid", lesson.frame, rule)


def _thresholds(trained: Trained, lesson: Lesson, indices: list[int]) -> tuple[float, ...]:
    labels = trained.head.labels
    heads = [trained.with_thresholds((float(on),) * len(labels), OFF_RATIO).head for on in CANDIDATES]
    tallies = [Tally(list(labels), operator.eq, [TUNING_IOU]) for _ in heads]
    for index in indices:
        logits = [(window, outputs[HEAD_NAME]) for window, outputs in trained.windows(lesson.heard[index])]
        for head, tally in zip(heads, tallies, strict=True):
            follower = follow(head, lesson.manifest)
            spans = [span for pair in logits for span in follower.push(*pair)] + follower.finish()
            tally.add(lesson.plan.dataset.items[index].marks, [span for span in spans if not span.reason])
    return tuple(best_threshold([tally.f1(label, TUNING_IOU) for tally in tallies]) for label in labels)


def frame_targets(marks: tuple[Event, ...], labels: tuple[str, ...], frames: float, seconds: float) -> Floats:
    """The share of each frame that each label covers."""
    targets = np.zeros((int(np.ceil(frames)), len(labels)), np.float32)
    for mark in sorted(marks, key=lambda mark: mark.end > mark.start):
        unsure, reach = mark.end == mark.start, widened(mark)
        start, end = reach.start / seconds, reach.end / seconds
        own = targets[int(start) : int(np.ceil(end)), labels.index(mark.label)]
        edges = int(start) + np.arange(len(own))
        own[:] = np.nan if unsure else np.fmax(own, np.minimum(edges + 1, end) - np.maximum(edges, start))
    return targets


def _padded(rows: Floats) -> Floats:
    missing = CROP_TOKENS - len(rows)
    return np.pad(rows, ((0, missing), (0, 0)), constant_values=np.nan) if missing else rows
