"""earmark says what was heard in a recording, and when, on your own device."""

from earmark.errors import AudioError, BundleError, DeviceError, EarmarkError, ModelNotFoundError, OptionError
from earmark.model import Model, load
from earmark.results import Classification, Event, Score, Timeline

__all__ = [
    "AudioError",
    "BundleError",
    "Classification",
    "DeviceError",
    "EarmarkError",
    "Event",
    "Model",
    "ModelNotFoundError",
    "OptionError",
    "Score",
    "Timeline",
    "load",
]
