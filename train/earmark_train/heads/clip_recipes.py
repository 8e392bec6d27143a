"""Heads on a clip's mean embedding: one label, several labels, or a score."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.manifest import EventRule, Head
from earmark.scoring import activate
from earmark_export.heads import Layout, Stack, heads_graph
from earmark_train.evaluation.vocabulary import BACKGROUND
from earmark_train.heads.fitting import Loss, fit, standardiser
from earmark_train.heads.lesson import HEAD_NAME, Lesson
from earmark_train.heads.splits import Round
from earmark_train.heads.thresholds import DEFAULT, clip_thresholds
from earmark_train.heads.trained import Trained
from earmark_train.tables.names import key_of

CLASSIFIER_HIDDEN, CLASSIFIER_DROPOUT = 256, 0.3
SCORER_HIDDEN, SCORER_DROPOUT = 25, 0.2
LABEL_SMOOTHING = 0.1


def single_label(lesson: Lesson, split: Round) -> Trained:
    dataset, masked = lesson.plan.dataset, lesson.plan.masked
    labels = tuple(dataset.classes)
    places = {label: place for place, label in enumerate(labels)}
    targets = torch.tensor([places[item.labels[0]] for item in dataset.items])
    weights = len(split.train) / len(labels) / torch.bincount(targets[split.train], minlength=len(labels))

    def loss(logits: Tensor, wanted: Tensor) -> Tensor:
        each = functional.cross_entropy(
            logits[:, : len(labels)], wanted, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        return (each * weights[wanted]).mean()

    listed = labels + masked
    stack = _fitted(lesson, split, _classifier(lesson, len(listed)), targets, loss)
    head = replace(_head(lesson, listed), activation="softmax", masked=tuple(range(len(labels), len(listed))))
    return _trained(head, stack)


def multi_label(lesson: Lesson, split: Round) -> Trained:
    labels = tuple(lesson.plan.dataset.classes)
    truth = np.array([[label in item.labels for label in labels] for item in lesson.plan.dataset.items])
    targets = torch.from_numpy(truth).float()
    stack = _fitted(lesson, split, _classifier(lesson, len(labels)), targets, balanced_loss(targets[split.train]))
    head = replace(_head(lesson, labels), events=EventRule((DEFAULT,) * len(labels), (DEFAULT,) * len(labels)))
    with torch.no_grad():
        logits = stack.forward(torch.from_numpy(lesson.embeddings[split.validation]))
    return _trained(head, stack).with_thresholds(
        clip_thresholds(activate(logits.numpy(), head), truth[split.validation])
    )


def score(lesson: Lesson, split: Round) -> Trained:
    plan, width = lesson.plan, lesson.embeddings.shape[1]
    values = np.array(plan.dataset.values(plan.target))
    known = values[split.train + split.validation]
    mean, deviation = float(known.mean()), float(known.std()) or 1.0
    hidden = plan.settings.hidden or SCORER_HIDDEN
    last = nn.Linear(hidden, 1)
    network = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Dropout(SCORER_DROPOUT), last)
    targets = torch.from_numpy((values[:, None] - mean) / deviation).float()
    stack = _fitted(lesson, split, network, targets, functional.huber_loss)
    *first, final = stack.layers
    stack = replace(
        stack, layers=[*first, {"weight": final["weight"] * deviation, "bias": final["bias"] * deviation + mean}]
    )
    limits = plan.settings.limits or (float(known.min()), float(known.max()) if np.ptp(known) else mean + 1)
    label = key_of(plan.target)
    return _trained(Head(HEAD_NAME, (label,), (label,), "clamp", summary="embedding", limits=limits), stack)


def balanced_loss(targets: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """Binary cross-entropy in which each label's positives weigh as much as its negatives."""
    positives = targets.sum(0)
    weights = (len(targets) - positives).clamp(min=1) / positives.clamp(min=1)
    return partial(functional.binary_cross_entropy_with_logits, pos_weight=weights)


def _classifier(lesson: Lesson, outputs: int) -> nn.Sequential:
    width, hidden = lesson.embeddings.shape[1], lesson.plan.settings.hidden or CLASSIFIER_HIDDEN
    layers = nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.GELU(), nn.Dropout(CLASSIFIER_DROPOUT)
    return nn.Sequential(*layers, nn.Linear(hidden, outputs))


def _head(lesson: Lesson, labels: tuple[str, ...]) -> Head:
    background = tuple(index for index, label in enumerate(labels) if key_of(label) in BACKGROUND)
    return Head(HEAD_NAME, labels, lesson.families(labels), "sigmoid", summary="embedding", background=background)


def _fitted(
    lesson: Lesson, split: Round, network: nn.Module, targets: Tensor, loss: Callable[[Tensor, Tensor], Tensor]
) -> Stack:
    mean, deviation = standardiser(lesson.embeddings[split.train])
    inputs = torch.from_numpy((lesson.embeddings - mean) / deviation)

    def on(indices: list[int]) -> tuple[Loss, int]:
        own_inputs, own_targets = inputs[indices], targets[indices]
        return lambda batch: loss(network(own_inputs[batch]), own_targets[batch]), len(indices)

    fit(network, on(split.train), on(split.validation), lesson.plan.settings.epochs)
    return Stack.read({"state_dict": network.state_dict(), "mu": mean, "sd": deviation}, Layout("gelu"))


def _trained(head: Head, stack: Stack) -> Trained:
    return Trained(head, heads_graph(stack.inputs, {head.name: stack}))
