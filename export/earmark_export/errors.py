"""What can stop an export."""

from earmark import EarmarkError


class ExportError(EarmarkError):
    """A model cannot be exported."""


class DownloadError(ExportError):
    """The hub cannot be reached, or refuses a repository."""


class CheckpointError(ExportError):
    """A checkpoint is unreadable, or is not laid out as expected."""


class MismatchError(ExportError):
    """The float graph does not compute what the upstream model does."""


class FidelityError(ExportError):
    """No 8-bit graph is faithful enough."""


class ConsentError(ExportError):
    """A model needs its own code run, and the user has not allowed it."""
