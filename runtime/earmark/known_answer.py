"""Check that a device computes what the bundle's graphs did when it was made."""

import json
from dataclasses import dataclass

import numpy as np

from earmark.errors import BundleError
from earmark.network import Network
from earmark.schema import parse


@dataclass(frozen=True)
class Expected:
    embedding: tuple[float, ...]
    # The Euclidean distance that is allowed.
    tolerance: float

    def __post_init__(self) -> None:
        if not self.tolerance > 0:
            raise ValueError("a tolerance must be above 0")


@dataclass(frozen=True)
class KnownAnswer(Expected):
    """The float model's answer, with room for the rounding of any of the graphs."""

    samples: tuple[int, ...]
    # The GPU graph's own. It rounds nothing as it runs, so a card can be held far closer to it.
    gpu: Expected | None = None


def known_answer_error(network: Network) -> float:
    """The distance from the known embedding, as a share of what is allowed: 1 or less passes."""
    bundle = network.bundle
    if bundle.manifest.known_answer is None:
        raise BundleError(f"{bundle.folder} has no known answer to check a device with")
    path = bundle.folder / bundle.manifest.known_answer
    try:
        answer = parse(KnownAnswer, json.loads(path.read_bytes()), "answer")
        expected = answer if network.device == "cpu" else answer.gpu or answer
        found = network.run(np.array(answer.samples, np.float32) / np.float32(32_768), exact=True)["embedding"]
        error = float(np.linalg.norm(found - np.reshape(expected.embedding, found.shape))) / expected.tolerance
    except (ValueError, RecursionError) as problem:
        raise BundleError(f"{path} is corrupt: {problem}") from problem
    return float(np.nan_to_num(error, nan=np.inf))
