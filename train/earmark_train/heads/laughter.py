"""ChuckleNet's fusion head: a window's embedding beside a layer over its prosody, to laugh or no laugh."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from earmark import Event
from earmark.features import Floats
from earmark_export.heads import Layout, Stack, heads_graph
from earmark_export.models.laughter import CARD_PROSODY, FUSION_LAYOUTS, HEAD, RAW_PROSODY, Fusion
from earmark_export.prosody import Variant
from earmark_train.errors import DataError
from earmark_train.evaluation.events import widened
from earmark_train.heads.clip_recipes import balanced_loss
from earmark_train.heads.embeddings import Piece
from earmark_train.heads.fitting import Loss, fit, standardiser
from earmark_train.heads.lesson import Lesson
from earmark_train.heads.plan import LAUGH
from earmark_train.heads.splits import Round
from earmark_train.heads.thresholds import two_sided_threshold
from earmark_train.heads.trained import Trained

PROSODY: Variant = "10"
HIDDEN, DROPOUT = 256, 0.3
# A window is a laugh if it holds half of one, or this many seconds. With less, it is not learnt from.
ENOUGH_SECONDS = 0.5


class _Network(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.prosody = nn.Sequential(
            nn.Linear(RAW_PROSODY, CARD_PROSODY), nn.BatchNorm1d(CARD_PROSODY), nn.Dropout(0.1)
        )
        sizes = [width + CARD_PROSODY, hidden, max(hidden // 2, 1), max(hidden // 4, 1)]
        blocks = ((nn.Linear(a, b), nn.ReLU(), nn.BatchNorm1d(b), nn.Dropout(DROPOUT)) for a, b in pairwise(sizes))
        self.fusion = nn.Sequential(*(layer for block in blocks for layer in block), nn.Linear(sizes[-1], 1))

    def forward(self, rows: Tensor) -> Tensor:
        logits: Tensor = self.fusion(torch.cat([rows[:, :-RAW_PROSODY], self.prosody(rows[:, -RAW_PROSODY:])], dim=1))
        return logits


def laughter(lesson: Lesson, split: Round) -> Trained:
    (rows, targets), (other_rows, other_targets) = _windows(lesson, split.train), _windows(lesson, split.validation)
    if len(np.unique(targets)) < 2:
        raise DataError("training needs windows with a laugh and windows without: add recordings that have none")
    width, (mean, deviation) = rows.shape[1] - RAW_PROSODY, standardiser(rows)
    network = _Network(width, lesson.plan.settings.hidden or HIDDEN)
    loss = balanced_loss(torch.from_numpy(targets))

    def on(own_rows: Floats, own_targets: Floats) -> tuple[Loss, int]:
        inputs, wanted = torch.from_numpy((own_rows - mean) / deviation), torch.from_numpy(own_targets)
        return lambda batch: loss(network(inputs[batch]), wanted[batch]), len(inputs)

    fit(network, on(rows, targets), on(other_rows, other_targets), lesson.plan.settings.epochs)
    side = replace(
        Stack.read(network.prosody.state_dict(), Layout(None)), standardise=(mean[width:], deviation[width:])
    )
    scaler = np.pad(mean[:width], (0, CARD_PROSODY)), np.pad(deviation[:width], (0, CARD_PROSODY), constant_values=1)
    stack = replace(Stack.read(network.fusion.state_dict(), FUSION_LAYOUTS[0]), standardise=scaler)
    graph = heads_graph(width, {HEAD.name: Fusion(PROSODY, side, stack)}, (RAW_PROSODY, side))
    with torch.no_grad():
        scores = network(torch.from_numpy((other_rows - mean) / deviation)).sigmoid().numpy()
    threshold = two_sided_threshold(scores, other_targets > 0)
    return Trained(HEAD, graph, side_width=RAW_PROSODY).with_thresholds((threshold, threshold))


def _windows(lesson: Lesson, indices: list[int]) -> tuple[Floats, Floats]:
    rate, dataset = lesson.manifest.front_end.sample_rate, lesson.plan.dataset
    rows, targets = [np.zeros((0, lesson.heard[0].width), np.float32)], []
    for index in indices:
        item, heard = dataset.items[index], lesson.heard[index]
        rows.append(heard.rows())
        targets += [window_target(item.marks, p, rate) if dataset.timed else LAUGH in item.labels for p in heard.pieces]
    column = np.array(targets, np.float32)
    return np.concatenate(rows)[~np.isnan(column)], column[~np.isnan(column), None]


def window_target(marks: tuple[Event, ...], piece: Piece, rate: int) -> float:
    """NaN for a window that is not learnt from."""
    start, end = piece.start / rate, (piece.start + piece.samples) / rate

    def shared(mark: Event) -> float:
        return min(end, mark.end) - max(start, mark.start)

    if any(0 < min(ENOUGH_SECONDS, (mark.end - mark.start) / 2) <= shared(mark) for mark in marks):
        return 1.0
    return np.nan if any(shared(widened(mark)) > 0 for mark in marks) else 0.0
