"""Logits to scores."""

import numpy as np

from earmark.features import Floats
from earmark.manifest import Head
from earmark.results import Score


def activate(logits: Floats, head: Head) -> Floats:
    """Labels are on the last axis."""
    if head.activation == "clamp":
        return logits.clip(head.limits[0], head.limits[1])
    if head.masked:
        logits = logits.copy()
        logits[..., head.masked] = -np.inf
    if head.activation == "sigmoid":
        on_their_own: Floats = np.exp(-np.logaddexp(0, -logits))
        return on_their_own
    scores: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores


def named_scores(scores: Floats, head: Head) -> list[Score]:
    """Masked labels are left out."""
    descriptions = head.descriptions or (None,) * len(head.labels)
    rows = zip(head.labels, scores.tolist(), head.families, descriptions, strict=True)
    return [Score(*row) for index, row in enumerate(rows) if index not in head.masked]
