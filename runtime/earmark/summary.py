"""Sum up a recording's windows as one set of scores, in constant memory."""

import numpy as np
from numpy.typing import NDArray

from earmark.events import FrameScores
from earmark.features import Floats
from earmark.manifest import Head, Manifest
from earmark.network import Network, Outputs
from earmark.results import Score
from earmark.scoring import activate, named_scores
from earmark.windows import Window

# A frame head's score for a clip is the mean over its best frames, so that one odd frame cannot decide.
BEST_SECONDS = 0.3


class Summary:
    def __init__(self, heads: list[Head], manifest: Manifest) -> None:
        self.heads, self.manifest = heads, manifest
        self._windows = 0
        self._weight = 0.0
        self._totals: dict[str, NDArray[np.float64]] = {}
        self._frames = {head.name: FrameScores(head, manifest) for head in heads if head.frame}
        self._best = {head.name: np.zeros((0, len(head.labels)), np.float32) for head in heads}

    def push(self, window: Window, outputs: Outputs) -> None:
        self._windows += 1
        # A short last window counts for less, but not where the model's authors average unit vectors equally.
        weight = 1.0 if self.manifest.normalised else len(window.samples) / self.manifest.windowing.length
        self._weight += weight
        for name in outputs.keys() & {"embedding", "side"}:
            self._totals[name] = self._totals.get(name, 0) + outputs[name].astype(np.float64) * weight
        for head in self.heads:
            logits = outputs[head.name]
            self._keep_best(head, self._frames[head.name].push(window, logits) if head.frame else logits[np.newaxis])

    def means(self) -> Outputs:
        means = {name: (total / self._weight).astype(np.float32) for name, total in self._totals.items()}
        if self.manifest.normalised:
            means["embedding"] /= max(float(np.linalg.norm(means["embedding"])), 1e-12)
        return means

    def scores(self, network: Network) -> list[Score]:
        """Best first. Call it once, after the last window."""
        scores = [score for head in self.heads for score in named_scores(self._head_scores(head, network), head)]
        return sorted(scores, key=lambda score: -score.score)

    def _head_scores(self, head: Head, network: Network) -> Floats:
        if head.frame:
            self._keep_best(head, self._frames[head.name].finish())
            scores: Floats = self._best[head.name].mean(axis=0)
            return scores
        if head.summary == "embedding" and self._windows > 1:
            return activate(network.run_heads(self.means())[head.name], head)
        scores = activate(self._best[head.name][0], head)
        if head.activation == "sigmoid" and len(head.labels) == 2 and len(head.background) == 1:
            # "Nothing here" holds for a clip only as far as it holds for the worst window.
            scores[head.background[0]] = 1 - scores[1 - head.background[0]]
        return scores

    def _keep_best(self, head: Head, rows: Floats) -> None:
        count = max(round(BEST_SECONDS * self.manifest.front_end.sample_rate / head.frame), 1) if head.frame else 1
        self._best[head.name] = np.sort(np.concatenate([self._best[head.name], rows]), axis=0)[-count:]
