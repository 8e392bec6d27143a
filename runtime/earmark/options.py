"""A caller's choices, checked against what the model has."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import cast

from earmark.errors import OptionError
from earmark.manifest import Activation, Head, Manifest
from earmark.parallel import usable_cores

MOST_THREADS = 1024
MOST_NAMES_LISTED = 20


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `load`."""

    device: str = "auto"
    threads: int | None = None
    streams: int | None = None
    heads: tuple[str, ...] | None = None
    activation: str | None = None
    exact: bool = False

    def __post_init__(self) -> None:
        for name, count in (("threads", self.threads), ("streams", self.streams)):
            if count is not None and not 1 <= count <= MOST_THREADS:
                raise OptionError(f"{name} must be from 1 to {MOST_THREADS}, not {count}")
        if self.activation not in (None, "sigmoid", "softmax"):
            raise OptionError(f"the activation must be sigmoid or softmax, not {self.activation!r}")

    @property
    def thread_count(self) -> int:
        return self.threads or usable_cores()


def choose_heads(manifest: Manifest, options: Options) -> list[Head]:
    known = [head.name for head in manifest.heads]
    for name in options.heads or ():
        if name not in known:
            raise OptionError(f"{manifest.name} has no head {name!r}; {_hint(name, known)}")
    heads = [head for head in manifest.heads if (head.name in options.heads if options.heads else head.default)]
    if options.activation is None:
        return heads
    for head in heads:
        if head.activation == "clamp" or len(head.labels) == 1:
            raise OptionError(f"head {head.name} gives a single score, so its activation cannot be changed")
    return [replace(head, activation=cast(Activation, options.activation)) for head in heads]


def choose_labels(only: Iterable[str] | None, heads: list[Head]) -> set[str]:
    """The labels that `only` names, itself or by their family, in any letter case."""
    pairs = [pair for head in heads for pair in zip(head.labels, head.families, strict=True)]
    if only is None:
        return {label for label, _ in pairs}
    chosen: set[str] = set()
    for name in [only] if isinstance(only, str) else only:
        key = name.strip().casefold()
        by_label = {label for label, _ in pairs if label.casefold() == key}
        found = by_label or {label for label, family in pairs if family.casefold() == key}
        if not found:
            raise OptionError(f"there is no label or family {name!r}; {_hint(name, [label for label, _ in pairs])}")
        chosen |= found
    return chosen


def split_labels(lists: Iterable[str], heads: list[Head]) -> list[str]:
    return split_names(lists, [name for head in heads for name in head.families + head.labels])


def split_names(lists: Iterable[str], names: Iterable[str], fold: Callable[[str], str] = str.casefold) -> list[str]:
    """The names in comma-separated lists. The longest of `names` wins, as AudioSet's hold commas themselves."""

    def key(parts: list[str]) -> tuple[str, ...]:
        return tuple(fold(part.strip()) for part in parts)

    known = {key(name.split(",")): name for name in names}
    found = []
    for text in lists:
        parts = [part for part in text.split(",") if part.strip()] or [text]
        while parts:
            taken = next((n for n in range(len(parts), 0, -1) if key(parts[:n]) in known), 1)
            found.append(known.get(key(parts[:taken]), parts[0].strip()))
            del parts[:taken]
    return found


def check_threshold(threshold: float | None, heads: list[Head]) -> None:
    lowest, highest = min(head.limits[0] for head in heads), max(head.limits[1] for head in heads)
    if threshold is not None and not lowest <= threshold <= highest:
        raise OptionError(f"the threshold must be from {lowest:g} to {highest:g}, not {threshold:g}")


def _hint(name: str, known: list[str]) -> str:
    if len(known) <= MOST_NAMES_LISTED:
        return f"choose from: {', '.join(known) or 'none'}"
    return f"the nearest are: {'; '.join(difflib.get_close_matches(name, known, cutoff=0))}"
