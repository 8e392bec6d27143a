"""A named exception for each kind of failure. Each message is one line that a user can act on."""


class EarmarkError(Exception):
    """The base of every error that earmark raises on purpose."""


class AudioError(EarmarkError):
    """A recording or an array cannot be used as sound."""


class BundleError(EarmarkError):
    """A bundle is corrupt, or of a format that this release does not know."""


class ModelNotFoundError(EarmarkError):
    """There is no bundle of that name or in that folder."""


class DeviceError(EarmarkError):
    """The device that was asked for cannot run the model."""


class OptionError(EarmarkError, ValueError):
    """An argument does not fit the model."""
