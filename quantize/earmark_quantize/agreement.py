"""How well two lists of events agree."""

from collections.abc import Iterable, Sequence

from earmark import Event


def overlap_ratio(first: Event, second: Event) -> float:
    """Intersection over union."""
    shared = min(first.end, second.end) - max(first.start, second.start)
    return shared / (max(first.end, second.end) - min(first.start, second.start)) if shared > 0 else 0.0


def count_matches(found: Sequence[Event], reference: Sequence[Event], min_overlap: float) -> int:
    """Each found event, in order, takes the best unmatched reference of its label."""
    unmatched = list(reference)
    for event in found:
        ratios = [overlap_ratio(event, other) * (event.label == other.label) for other in unmatched]
        if ratios and max(ratios) >= min_overlap:
            del unmatched[ratios.index(max(ratios))]
    return len(reference) - len(unmatched)


def event_f1(pairs: Iterable[tuple[Sequence[Event], Sequence[Event]]], min_overlap: float = 0.5) -> float:
    """Over the events of all recordings, each a pair of found and reference events. 1 if there are none."""
    matches = events = 0
    for found, reference in pairs:
        matches += count_matches(found, reference, min_overlap)
        events += len(found) + len(reference)
    return 2 * matches / events if events else 1.0
