"""What can go wrong around the recordings, as opposed to in one."""

from earmark.errors import EarmarkError


class OutputError(EarmarkError):
    """A result cannot be stored."""


class ConflictError(OutputError):
    """A result would replace a file that is not earmark's to replace."""


class WorkerError(EarmarkError):
    """The processes or the cluster that should do the work cannot."""
