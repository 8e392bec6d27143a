"""Check that a device computes what the float model did when the bundle was made."""

import json
from dataclasses import dataclass

import numpy as np

from earmark.errors import BundleError
from earmark.network import Network
from earmark.schema import parse


@dataclass(frozen=True)
class KnownAnswer:
    samples: tuple[int, ...]
    embedding: tuple[float, ...]
    tolerance: float


def known_answer_error(network: Network) -> float:
    """The distance from the known embedding, as a share of what is allowed: 1 or less passes."""
    bundle = network.bundle
    if bundle.manifest.known_answer is None:
        raise BundleError(f"{bundle.folder} has no known answer to check a device with")
    path = bundle.folder / bundle.manifest.known_answer
    try:
        answer = parse(KnownAnswer, json.loads(path.read_bytes()), "answer")
        found = network.run(np.array(answer.samples, np.float32) / np.float32(32_768), exact=True)["embedding"]
        error = float(np.linalg.norm(found - np.array(answer.embedding))) / answer.tolerance
    except (ValueError, ZeroDivisionError) as problem:
        raise BundleError(f"{path} is corrupt: {problem}") from problem
    return float(np.nan_to_num(error, nan=np.inf))
