"""From references and a model, or its stored predictions, to an evaluation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import numpy as np

from earmark import Classification, Model, OptionError, Timeline
from earmark.events import with_threshold
from earmark.manifest import Head
from earmark_train.each import Advance, for_each, no_progress
from earmark_train.errors import DataError, listed
from earmark_train.evaluation.clips import judge_classes, judge_detections
from earmark_train.evaluation.events import IOUS, judge_events
from earmark_train.evaluation.results import Doubles, Evaluation, Task
from earmark_train.evaluation.scores import judge_scores
from earmark_train.evaluation.stored import Prediction
from earmark_train.evaluation.tags import DEFAULT_THRESHOLD, judge_tags
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.survey import require_events_within, survey
from earmark_train.tables.dataset import Dataset
from earmark_train.tables.names import SPLITS, column_key, key_of

TIMED_TASKS = ("events", "detect")


@dataclass(frozen=True)
class Question:
    """What to measure. `task` is told from the data and the model where it is None."""

    task: Task | None = None
    ious: tuple[float, ...] = IOUS
    only: tuple[str, ...] = ()
    folds: Mapping[str, str] = field(default_factory=dict)
    split: str | None = None
    # The column that holds a score's reference.
    target: str | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not (self.ious and all(0 < iou <= 1 for iou in self.ious)):
            raise OptionError("an IoU must be above 0 and at most 1")
        if self.split and key_of(self.split) not in (*SPLITS, "all"):
            raise OptionError(f"the split must be train, validation, test or all, not {self.split!r}")

    def narrow(self, dataset: Dataset) -> Dataset:
        """By default, the held-out rows of a table that has splits."""
        dataset, splits = dataset.folded(self.folds), {item.split for item in dataset.items}
        if self.only and not dataset.timed:
            dataset.spelled(self.only)
        dataset = dataset.only(self.only) if self.only else dataset
        split = SPLITS.get(key_of(self.split)) if self.split else min(splits & {"test", "validation"}, default=None)
        if split is None:
            training = ("these include rows marked train, which a model may have learnt",) * ("train" in splits)
            return replace(dataset, notes=dataset.notes + training)
        if split not in splits:
            raise DataError(f"{dataset.source} has no rows in the split {split}")
        items = [item for item in dataset.items if item.split == split]
        note = f"only the {len(items):,} recordings of the split {split}, of {len(dataset.items):,}"
        return replace(dataset, items=items, notes=(*dataset.notes, note), also_marked=tuple(dataset.classes))


def evaluate_model(dataset: Dataset, model: Model, question: Question, advance: Advance = no_progress) -> Evaluation:
    """`dataset` has been narrowed. `advance` is called after each recording."""
    model.check_options(threshold=question.threshold)
    heads = model.naming_heads
    is_score = _gives_only_scores(heads)
    task = _choose_task(dataset, question, is_score, "prompt" if any(head.frame for head in model.heads) else None)
    if task == "score" and not any(head.activation == "clamp" for head in heads):
        raise OptionError(f"{model.manifest.name} gives labels and no score; see `earmark models`")
    if task != "score" and is_score:
        raise OptionError(f"{model.manifest.name} gives a score and no labels")
    _require_labels(dataset, task, question)
    dataset.require_files()

    def predict(path: Path) -> Prediction:
        return model.label(path, threshold=question.threshold) if task in TIMED_TASKS else model.classify(path)

    predictions = list(for_each(predict, (item.path for item in dataset.items), model.options.thread_count, advance))
    return judge(dataset, predictions, Vocabulary.of(heads), replace(question, task=task), heads)


def evaluate_stored(
    dataset: Dataset, predictions: list[Prediction], question: Question, heads: Sequence[Head], words: Sequence[str]
) -> Evaluation:
    """`heads` or `words` say which labels the model has, which its predictions alone may not show."""
    answers = [each.events if isinstance(each, Timeline) else each.scores for each in predictions]
    seen = {answer.label: answer.family for own in answers for answer in own}
    has_events = isinstance(predictions[0], Timeline)
    one_word = len(seen) == 1 and set(map(key_of, seen)).isdisjoint(map(key_of, dataset.classes))
    is_score = not has_events and (_gives_only_scores(heads) if heads else one_word and not words)
    task = _choose_task(dataset, question, is_score, "always" if has_events else "never")
    if has_events != (task in TIMED_TASKS):
        raise OptionError(f"the task {task} needs what `earmark {'classify' if has_events else 'label'}` writes")
    _require_labels(dataset, task, question)
    known = Vocabulary.of(heads)
    vocabulary = replace(known, words={**dict.fromkeys(words, ""), **seen, **known.words})
    complete = not has_events and len(seen) > 1 and all(len(own) == len(seen) for own in answers)
    unseen = [label for label in (*dataset.classes, *question.only) if not vocabulary.has_word(label)]
    if unseen and task != "score" and not (heads or words or complete):
        raise OptionError(
            f"the predictions never name {listed(dict.fromkeys(unseen))}, which the model may have missed or may have "
            "no word for: say which labels it has, with --model or --labels"
        )
    if task == "events" and all(item.path.is_file() for item in dataset.items):
        unknown = [index for index, each in enumerate(predictions) if math.isnan(each.duration)]
        lengths = dict(zip(unknown, survey([dataset.items[index].path for index in unknown]), strict=True))
        predictions = [
            replace(p, duration=lengths[i].seconds) if i in lengths else p for i, p in enumerate(predictions)
        ]
    if question.threshold is not None and has_events:
        least, timelines = question.threshold, cast(list[Timeline], predictions)
        predictions = [replace(each, events=[e for e in each.events if e.score > least]) for each in timelines]
    return judge(dataset, predictions, vocabulary, replace(question, task=task), heads)


def judge(
    dataset: Dataset,
    predictions: list[Prediction],
    vocabulary: Vocabulary,
    question: Question,
    heads: Sequence[Head],
    head_of_each: Sequence[Head] = (),
) -> Evaluation:
    """`question.task` is settled. In a cross-validation, each prediction has its own head, with its own thresholds."""
    vocabulary = vocabulary.beside(dataset.families)
    timelines, clips = cast(list[Timeline], predictions), cast(list[Classification], predictions)
    numbers = [head.labels[0] for head in heads if head.activation == "clamp"]
    if question.task == "events":
        require_events_within(dataset, [math.nan if each.warning else each.duration for each in timelines])
        labels = _event_labels(dataset, question, vocabulary)
        result = judge_events(dataset, timelines, vocabulary, question.ious, labels)
    elif question.task == "detect":
        result = judge_detections(dataset, timelines, vocabulary)
    elif question.task == "score":
        target = _target(dataset, question, numbers or [score.label for score in clips[0].scores])
        result = judge_scores(dataset, np.array(dataset.values(target)) if target else None, _scores(clips, numbers))
    else:
        clips = [replace(each, scores=[s for s in each.scores if s.label not in numbers]) for each in clips]
        if question.task == "classes":
            result = judge_classes(dataset, clips, vocabulary)
        else:
            makers: list[Sequence[Head]] = [[head] for head in head_of_each] or [heads]
            thresholds = [_thresholds(each, vocabulary, question.threshold) for each in makers]
            result = judge_tags(dataset, clips, vocabulary, thresholds)
    result.notes[:0] = dataset.notes
    if damaged := [item.path for item, each in zip(dataset.items, predictions, strict=True) if each.warning]:
        result.notes.append(f"truncated or damaged, and judged on what could be read: {listed(damaged)}")
    return result


def _gives_only_scores(heads: Sequence[Head]) -> bool:
    return all(head.activation == "clamp" for head in heads)


def _choose_task(dataset: Dataset, question: Question, is_score: bool, detects: str | None) -> Task:
    """`detects` says when clips are judged by their events: always, never, or in a table of prompts."""
    if question.task:
        return question.task
    if is_score or question.target:
        return "score"
    if dataset.timed and detects != "never":
        return "events"
    if detects == "always" or (detects == "prompt" and any(item.prompt for item in dataset.items)):
        return "detect"
    return "tags" if any(len(item.labels) > 1 for item in dataset.items) else "classes"


def _require_labels(dataset: Dataset, task: Task, question: Question) -> None:
    if task == "score":
        if question.target:
            dataset.values(question.target)
    elif task == "events":
        if not dataset.timed:
            raise DataError(f"{dataset.source} has no start and end times, which the task events needs")
    elif not dataset.classes:
        raise DataError(f"{dataset.source} has no labels")
    elif task != "tags":
        for item in dataset.items:
            if len(item.labels) > 1 or (task == "classes" and not item.labels):
                count = "several labels" if item.labels else "no label"
                raise dataset.error(item, f"{item.path.name} has {count}; if that is meant, pass --task tags")


def _target(dataset: Dataset, question: Question, numbers: list[str]) -> str | None:
    """A trained score is named after the column that it learnt."""
    columns = (name for name in (*map(column_key, numbers), "score") if dataset.table and name in dataset.table)
    return question.target or next(columns, None)


def _scores(clips: list[Classification], numbers: list[str]) -> Doubles:
    found = [[each.score for each in clip.scores if not numbers or each.label == numbers[0]] for clip in clips]
    if any(len(own) != 1 for own in found):
        raise DataError(f"the predictions must hold one {numbers[0] if numbers else 'score'} for each clip")
    return np.array(found)[:, 0]


def _event_labels(dataset: Dataset, question: Question, vocabulary: Vocabulary) -> list[str]:
    """References with no events at all are there to count false alarms, of any burst."""
    marked = {key_of(label): label for label in (*dataset.also_marked, *dataset.classes)}
    if unknown := [name for name in question.only if key_of(name) not in marked and not vocabulary.has_family(name)]:
        raise OptionError(f"neither {dataset.source} nor the model has a class {listed(unknown)}")
    named = {key_of(label): label for label in question.only} | marked
    return sorted(named.values(), key=key_of) or [word for word in vocabulary.words if vocabulary.is_burst(word)]


def _thresholds(heads: Sequence[Head], vocabulary: Vocabulary, threshold: float | None) -> dict[str, float]:
    thresholds = dict.fromkeys(map(key_of, vocabulary.words), DEFAULT_THRESHOLD if threshold is None else threshold)
    for head in heads:
        if rule := with_threshold(head, threshold).events:
            thresholds.update(zip(map(key_of, head.labels), rule.on, strict=True))
    return thresholds
