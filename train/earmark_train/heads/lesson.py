"""What a recipe learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.features import Floats
from earmark.manifest import Manifest
from earmark.summary import Summary
from earmark_train.evaluation.vocabulary import USUAL_FAMILIES
from earmark_train.heads.embeddings import Heard
from earmark_train.heads.plan import Plan
from earmark_train.tables.names import key_of

HEAD_NAME = "trained"


@dataclass(frozen=True)
class Lesson:
    plan: Plan
    # The encoder's, with the windows that the head will be served with.
    manifest: Manifest
    heard: list[Heard]
    # The samples between tokens, where those were kept.
    frame: int | None = None

    @cached_property
    def embeddings(self) -> Floats:
        """For each recording, the mean over its windows, as `classify` takes it."""
        means = []
        for heard in self.heard:
            summary = Summary([], self.manifest)
            for piece, row in zip(heard.pieces, heard.rows(), strict=True):
                summary.push(piece.window, {"embedding": row})
            means.append(summary.means()["embedding"])
        return np.stack(means)

    def families(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        known = USUAL_FAMILIES | dict(self.plan.dataset.families)
        return tuple(known.get(key_of(label), label) for label in labels)
