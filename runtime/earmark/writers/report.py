"""What a writer is given for each file."""

from dataclasses import dataclass

from earmark.results import Classification, Timeline


@dataclass(frozen=True)
class Report:
    """A file's result, or why it has none."""

    file: str
    result: Timeline | Classification | None = None
    error: str | None = None


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
