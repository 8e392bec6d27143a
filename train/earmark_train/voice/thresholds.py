"""Choose each label's threshold on the validation groups."""

from collections import defaultdict

import numpy as np

from earmark import Model
from earmark.features import Floats
from earmark.scoring import activate
from earmark.spans import SpanJoiner
from earmark_quantize.judge import Graphs
from earmark_train.activity import SAMPLE_RATE
from earmark_train.effects import change_speed
from earmark_train.voice.blueprint import HEAD, MIN_LENGTH_FRAMES, head_with
from earmark_train.voice.corpus import Clip
from earmark_train.voice.scenes import BURST_SHARES, SceneMaker
from earmark_train.voice.spec import BURSTS, FRAME_SAMPLES, LABELS, RUNNING_WINDOW_FRAMES

SCENES = 2000
CANDIDATES = np.arange(30, 91, 5) / 100
# The F-score's beta. Real recordings have far fewer bursts than the scenes, so false ones count more.
RECALL_WEIGHT = 0.8
MOST_FALSE_BURSTS_AN_HOUR = 5
# There is too little speech to count rare mistakes in, so it is heard at several speeds.
SPEEDS = (0.9, 1.0, 1.1)


def raise_until_quiet(model: Model, validation: list[Clip]) -> list[float]:
    """Raise the model's thresholds until speech gives few bursts, each time where that loses the fewest real ones."""
    assert model.heads[0].events
    thresholds = dict(zip(LABELS, model.heads[0].events.on, strict=True))
    speech = [change_speed(clip.samples, speed) for clip in validation if clip.kind == "speech" for speed in SPEEDS]
    false = [event for samples in speech for event in model.label((samples, SAMPLE_RATE), only=BURSTS).events]
    allowed = MOST_FALSE_BURSTS_AN_HOUR * sum(map(len, speech)) / SAMPLE_RATE / 3600
    real = defaultdict(list)
    for clip in validation:
        if clip.kind == "burst":
            events = model.label(clip.path, only=[clip.label]).events
            real[clip.label].append(max((event.score for event in events), default=0))

    def worth(step: tuple[str, float]) -> float:
        label, threshold = step
        silenced = sum(event.label == label and event.score <= threshold for event in false)
        lost = sum(thresholds[label] < score <= threshold for score in real[label])
        return silenced / (BURST_SHARES[label] * (lost + 1) / (len(real[label]) + 1))

    while len(false) > allowed and (steps := [(b, float(t)) for b in BURSTS for t in CANDIDATES if t > thresholds[b]]):
        label, threshold = max(steps, key=worth)
        if not worth((label, threshold)):
            break
        thresholds[label] = threshold
        false = [event for event in false if event.label != label or event.score > threshold]
    return list(thresholds.values())


def best_on_scenes(graphs: Graphs, validation: list[Clip], scene_count: int = SCENES) -> list[float]:
    maker, rng = SceneMaker(validation, songs=scene_count // 50 + 1), np.random.default_rng(1)
    scenes = [maker.make(RUNNING_WINDOW_FRAMES * FRAME_SAMPLES, rng) for _ in range(scene_count)]
    logits = [outputs[HEAD.name] for outputs in graphs.run([scene.samples for scene in scenes])]
    scores = _joined([activate(frames, HEAD) for frames in logits])
    truth = _joined([scene.frame_targets() for scene in scenes])

    quality = np.array([_f_scores(scores, truth, threshold) for threshold in CANDIDATES])
    # Smoothing keeps a label with few clips from settling on a lucky spike.
    padded = np.pad(quality, ((1, 1), (0, 0)), mode="edge")
    return [float(CANDIDATES[best]) for best in (padded[:-2] + padded[1:-1] + padded[2:]).argmax(axis=0)]


def _joined(scenes: list[Floats]) -> Floats:
    """With silence between them, so that no event runs from one into the next."""
    return np.concatenate([np.pad(scene, ((0, 10), (0, 0))) for scene in scenes])


def _spans(scores: Floats, threshold: float) -> list[tuple[int, slice]]:
    rule = head_with([threshold] * len(LABELS)).events
    assert rule
    joiner = SpanJoiner(rule)
    spans = joiner.push(scores) + joiner.finish()
    return [(span.label, slice(span.start, span.end)) for span in spans if span.end - span.start >= MIN_LENGTH_FRAMES]


def _f_scores(scores: Floats, truth: Floats, threshold: float) -> list[float]:
    """An event counts as found, or as true, if it overlaps one of its label on the other side."""
    found, real = _spans(scores, threshold), _spans(truth, 0.5)
    flagged = np.zeros(scores.shape, bool)
    for label, frames in found:
        flagged[frames, label] = True
    results = []
    for label in range(len(LABELS)):
        precision = np.mean(
            [bool(truth[frames, label].max() > 0.5) for own, frames in found if own == label] or [False]
        )
        recall = np.mean([bool(flagged[frames, label].any()) for own, frames in real if own == label] or [False])
        weight = RECALL_WEIGHT**2
        results.append(float((1 + weight) * precision * recall / (weight * precision + recall + 1e-9)))
    return results
