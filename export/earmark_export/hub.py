"""Download a repository from the Hugging Face hub, or say in one line why not."""

import logging
from pathlib import Path

import huggingface_hub

from earmark_export.catalogue import Repository
from earmark_export.errors import DownloadError

DESCRIPTIONS = ["*.json", "*.py"]
REFUSALS = (401, 403, 404)

log = logging.getLogger("earmark.export")


def download(repository: Repository, weights: bool = True) -> Path:
    """The snapshot's folder. Its name is the revision."""
    if repository.files:
        return _snapshot(repository, list(repository.files), nested=True)
    folder = _snapshot(repository, DESCRIPTIONS)
    # The first kind of weights that it has is enough.
    for pattern in ("*.safetensors", "pytorch_model*.bin", "*.pt") if weights else ():
        folder = _snapshot(repository, [pattern])
        if any(folder.glob(pattern)):
            break
    return folder


def _snapshot(repository: Repository, patterns: list[str], nested: bool = False) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository.name,
                revision=repository.revision,
                allow_patterns=patterns,
                ignore_patterns=None if nested else ["*/*"],
            )
        )
    except huggingface_hub.errors.HFValidationError as error:
        raise DownloadError(f"{repository.name} is not the name of a repository") from error
    except OSError as error:
        if error.errno and error.strerror:
            raise  # The disk's fault, not the hub's.
        responses = [getattr(each, "response", None) for each in (error, error.__cause__)]
        status = next((response.status_code for response in responses if response is not None), None)
        if status in REFUSALS:
            cause = f"the hub refused {repository.name} ({status}): check the name, and `hf auth login` if it is gated"
        else:
            cause = f"the hub cannot be reached for {repository.name}: check the network"
        raise DownloadError(f"{cause}, or name a copy with `earmark export --from FOLDER`") from error
