"""Timed events: F1 at an intersection over union, the hit rate, and false alarms an hour."""

import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from earmark import Event, Timeline
from earmark_train.evaluation.coverage import NOTHING, add_coverage
from earmark_train.evaluation.intervals import Resampler, f1_of
from earmark_train.evaluation.matching import Alike, Overlaps
from earmark_train.evaluation.results import Cell, Curve, Doubles, Evaluation, Figure, Mistake
from earmark_train.evaluation.vocabulary import Vocabulary
from earmark_train.tables.dataset import Dataset, Item
from earmark_train.tables.names import key_of

IOUS = (0.2, 0.5)
# Within this of an event of unknown extent, what is found is neither a hit nor a false alarm.
UNSURE_SECONDS = 1.0


def widened(mark: Event) -> Event:
    """An event of unknown extent becomes all that it may cover."""
    margin = UNSURE_SECONDS if mark.end == mark.start else 0
    return replace(mark, start=max(mark.start - margin, 0), end=mark.end + margin)


class Tally:
    """Counts for each recording and for each label, under one rule for which labels are alike."""

    def __init__(self, labels: list[str], alike: Alike, ious: Sequence[float]) -> None:
        self.labels, self.alike, self.ious = labels, alike, ious
        self.by_label: dict[str, Counter[str]] = defaultdict(Counter)
        self.by_recording: list[Counter[str]] = []
        # The score of each found event, and whether it matched at the first ratio.
        self.ranked: dict[str, list[tuple[float, bool]]] = defaultdict(list)
        self._counts = cache(lambda found: any(alike(found, label) for label in labels))

    def add(self, marks: Sequence[Event], events: Sequence[Event]) -> tuple[list[Event], list[Event]]:
        """Return the missed events and the false alarms."""
        marks = [mark for mark in marks if mark.label in self.labels]
        expected = [mark for mark in marks if mark.end > mark.start]
        unsure = [widened(mark) for mark in marks if mark.end == mark.start]
        # The best come first, so that of two that fit one reference, the better is taken.
        found = sorted((event for event in events if self._counts(event.label)), key=lambda event: -event.score)
        overlaps = Overlaps(found, expected)
        (near, hit), (excused, _) = overlaps.touching(self.alike), Overlaps(found, unsure).touching(self.alike)
        self.by_recording.append(Counter())
        self._count("expected", expected)
        self._count("hit", compress(expected, hit))
        self._count("false", false := list(compress(found, ~near & ~excused)))
        for iou in self.ious:
            matched = overlaps.matched(self.alike, iou) >= 0
            judged = matched | near | ~excused
            self._count(f"matched@{iou:g}", compress(found, matched))
            self._count(f"found@{iou:g}", compress(found, judged))
            for index in np.flatnonzero(judged) if iou == self.ious[0] else ():
                self.ranked[found[index].label].append((found[index].score, matched[index]))
        return list(compress(expected, ~hit)), false

    def column(self, name: str) -> Doubles:
        return np.array([counts[name] for counts in self.by_recording], np.float64)

    def sides(self, iou: float) -> tuple[Doubles, Doubles, Doubles]:
        return self.column(f"matched@{iou:g}"), self.column(f"found@{iou:g}"), self.column("expected")

    def f1(self, label: str, iou: float) -> float:
        counts = self.by_label[label]
        return float(f1_of(counts[f"matched@{iou:g}"], counts[f"found@{iou:g}"], counts["expected"]))

    def _count(self, name: str, events: Iterable[Event]) -> None:
        for event in events:
            self.by_label[event.label][name] += 1
            self.by_recording[-1][name] += 1


def judge_events(
    dataset: Dataset, predictions: list[Timeline], vocabulary: Vocabulary, ious: Sequence[float], labels: list[str]
) -> Evaluation:
    """`labels` are the classes that the references mark wherever they occur. Events of other labels are not judged."""
    spelling, result = {key_of(label): label for label in labels}, Evaluation("events", {})
    strict = Tally([label for label in labels if vocabulary.has_word(label)], operator.eq, ious)
    family = Tally([label for label in labels if vocabulary.has_family(label)], cache(vocabulary.related), ious)
    confusion = {label: Counter[str]() for label in labels}
    wrong, unmarked, alarms, misses = [], set[str](), list[Mistake](), list[Mistake]()
    for item, timeline in zip(dataset.items, predictions, strict=True):
        events = [replace(event, label=spelling.get(key_of(event.label), event.label)) for event in timeline.events]
        unmarked.update(event.label for event in events if event.label not in labels)
        family.add(item.marks, events)
        missed, false = strict.add(item.marks, events)
        wrong.append(_confuse(item, events, vocabulary, confusion))
        # One that lies on another burst is in that burst's row already.
        on_burst, _ = Overlaps(false, item.marks).touching(lambda *pair: all(map(vocabulary.is_burst, pair)))
        for event in compress(false, ~on_burst):
            confusion.setdefault(NOTHING, Counter())[event.label] += 1
        alarms += [_mistake(item, e, f"no {e.label}", f"{e.label} {e.score:.2f}", e.score) for e in false]
        misses += [_mistake(item, mark, mark.label, "missed", mark.end - mark.start) for mark in missed]
    # The surest false alarms and the longest misses, in turn.
    for kind in (alarms, misses):
        ranked = sorted(kind, key=lambda mistake: -mistake.weight)
        result.mistakes += [replace(mistake, weight=-rank) for rank, mistake in enumerate(ranked)]
    add_coverage(result, confusion, vocabulary)
    if unmarked:
        result.notes.append(f"found, but not a class of the references: {', '.join(sorted(unmarked))}")

    resampler = Resampler([item.unit for item in dataset.items])
    hours = np.array([timeline.duration for timeline in predictions]) / 3600
    result.counts = {
        "recordings": len(predictions),
        "groups": resampler.count,
        "events": int(family.column("expected").sum()),
    }
    _add_figures(result, resampler, strict, family)
    result.figures["wrong_burst"] = Figure(resampler.share(*np.array(wrong, np.float64).T))
    if hours.sum() > 0 and strict.labels:
        result.counts["minutes"] = round(float(hours.sum()) * 60, 1)
        result.figures["false_alarms_an_hour"] = Figure(
            *(resampler.rate(t.column("false"), hours) for t in (strict, family))
        )
    elif strict.labels:
        result.notes.append("no false alarms an hour, as neither the predictions nor the recordings give a length")
    for label in strict.labels:
        _add_class(result, strict, label)
    return result


def _add_figures(result: Evaluation, resampler: Resampler, *tallies: Tally) -> None:
    for iou in tallies[0].ious:
        sides = [tally.sides(iou) for tally in tallies]
        result.figures[f"f1@{iou:g}"] = Figure(*(resampler.f1(*each) for each in sides))
        result.figures[f"precision@{iou:g}"] = Figure(*(resampler.share(each[0], each[1]) for each in sides))
        result.figures[f"recall@{iou:g}"] = Figure(*(resampler.share(each[0], each[2]) for each in sides))
        result.outcomes[f"f1@{iou:g}"] = f1_of(*sides[0])
    hits = [(tally.column("hit"), tally.column("expected")) for tally in tallies]
    result.figures["hit_rate"] = Figure(*(resampler.share(*each) for each in hits))
    for name, (hit, expected) in zip(("strict", "family"), hits, strict=True):
        result.outcomes[name] = hit / np.where(expected, expected, np.nan)


def _add_class(result: Evaluation, tally: Tally, label: str) -> None:
    counts = tally.by_label[label]
    expected = counts["expected"]
    row: dict[str, Cell] = {"class": label, "events": expected}
    for iou in tally.ious:
        row[f"f1@{iou:g}"] = tally.f1(label, iou)
    result.classes.append(row | {"hit_rate": counts["hit"] / (expected or np.nan), "false_alarms": counts["false"]})
    if any(matched for _, matched in tally.ranked[label]):
        scores, matched = np.array(tally.ranked[label]).T
        result.curves.append(Curve(f"{label}, IoU {tally.ious[0]:g}", matched > 0, scores, expected))


def _confuse(
    item: Item, events: list[Event], vocabulary: Vocabulary, confusion: dict[str, Counter[str]]
) -> tuple[int, int]:
    """Note what was heard over each mark. Return how many bursts were heard only as another, and how many there are."""
    marks = [mark for mark in item.marks if mark.end > mark.start]
    over: dict[int, list[tuple[bool, bool, float, str]]] = defaultdict(list)
    for index, place, ratio in Overlaps(events, marks).pairs:
        label, own = events[index].label, marks[place].label
        if label == own or vocabulary.is_burst(label):
            over[place].append((label == own, vocabulary.related(label, own), ratio, label))
    wrong = tries = 0
    for place, mark in enumerate(marks):
        heard = max(over[place])[-1] if over[place] else NOTHING
        confusion[mark.label][heard] += 1
        if vocabulary.has_word(mark.label) and vocabulary.is_burst(mark.label):
            wrong, tries = wrong + (heard not in (mark.label, NOTHING)), tries + 1
    return wrong, tries


def _mistake(item: Item, event: Event, expected: str, found: str, weight: float) -> Mistake:
    return Mistake(item.path, expected, found, weight, (event.start, event.end))
