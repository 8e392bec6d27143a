"""What can be wrong with labelled data."""

from collections.abc import Collection
from itertools import islice

from earmark import EarmarkError

MOST_LISTED = 4


class DataError(EarmarkError):
    """A label table, or the recordings that it names, cannot be used as they are."""


def listed(names: Collection[object]) -> str:
    """The first few, for a message of one line."""
    more = len(names) - MOST_LISTED
    return ", ".join(map(str, islice(names, MOST_LISTED))) + (f" and {more:,} more" if more > 0 else "")
