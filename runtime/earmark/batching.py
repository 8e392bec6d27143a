"""Join the windows that several threads bring at once into one call to a GPU."""

import threading
from dataclasses import dataclass

import numpy as np

from earmark.devices import Session
from earmark.features import Floats

# One for the whole process, as its sessions share one queue on the card.
_GPU = threading.Lock()


@dataclass(eq=False)
class _Request:
    features: Floats
    outputs: dict[str, Floats] | None = None


class Batcher:
    """Nothing waits for a batch to fill: whatever came while the GPU was busy goes next."""

    def __init__(self, session: Session, largest: int) -> None:
        self.session = session
        fixed = isinstance(session.get_inputs()[0].shape[0], int)
        # Each new shape costs shaders or a kernel search, so there are three sizes.
        self.sizes = [1] if fixed else sorted({1, max(largest // 4, 1), largest})
        self._waiting: list[_Request] = []

    def run(self, features: Floats, alone: bool = False) -> dict[str, Floats]:
        request = _Request(features)
        if not alone:
            self._waiting.append(request)
        with _GPU:
            if request.outputs is None:
                others = [] if alone else [each for each in self._waiting[:] if each is not request]
                batch = [request, *(each for each in others if each.features.shape == features.shape)]
                size = max(size for size in self.sizes if size <= len(batch))
                try:
                    self._run(batch[:size])
                finally:
                    for each in batch[:size]:
                        if not alone and (each is request or each.outputs is not None):
                            self._waiting.remove(each)
        assert request.outputs is not None
        return request.outputs

    def _run(self, batch: list[_Request]) -> None:
        results = self.session.run(None, {"features": np.stack([request.features for request in batch])})
        names = [output.name for output in self.session.get_outputs()]
        for index, request in enumerate(batch):
            request.outputs = {name: result[index] for name, result in zip(names, results, strict=True)}
