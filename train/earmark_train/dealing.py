"""Deal groups out to parts, so that each part gets its share of each class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from numpy.random import Generator


def deal(members: Iterable[tuple[str, Iterable[str]]], shares: Mapping[str, float], rng: Generator) -> dict[str, str]:
    """From each member's group and classes, to each group's part.

    Groups with rare classes go first. A class reaches every part that it has groups for, in the order of `shares`.
    """
    contents: dict[str, Counter[str]] = defaultdict(Counter)
    for group, classes in members:
        contents[group].update(list(classes) or [""])
    spread = Counter(name for counts in contents.values() for name in counts)
    rarest = {group: min(counts, key=lambda name: (spread[name], name)) for group, counts in contents.items()}
    groups = sorted(contents)
    shuffled = [groups[index] for index in rng.permutation(len(groups))]
    held: dict[str, Counter[str]] = {part: Counter() for part in shares}
    totals = Counter[str]()
    for counts in contents.values():
        totals.update(counts)

    def fullness(part: str, counts: Counter[str]) -> float:
        """How much the group would add to the squared fill of the part's classes."""
        return sum(n * (held[part][name] + n / 2) / totals[name] ** 2 for name, n in counts.items()) / shares[part]

    parts = {}
    for group in sorted(shuffled, key=lambda group: spread[rarest[group]]):
        empty = next((part for part in shares if not held[part][rarest[group]]), None)
        parts[group] = empty or min(shares, key=lambda part: fullness(part, contents[group]))
        held[parts[group]].update(contents[group])
    return parts
