"""Run a bundle's graphs on one window."""

import threading

import numpy as np

from earmark.bundle import Bundle
from earmark.devices import Device, Session, open_session
from earmark.features import Floats, featurize
from earmark.manifest import Encoder
from earmark.windows import pad_window

# "embedding", "side" if the bundle has a side graph, and each head's logits under its name.
Outputs = dict[str, Floats]


class Network:
    """Safe to call from many threads: `streams` calls run at once, and share `threads` between them."""

    def __init__(
        self, bundle: Bundle, device: Device = "cpu", threads: int = 1, streams: int = 1, exact: bool = False
    ) -> None:
        self.bundle, self.device, self.streams = bundle, device, streams
        kind = "cpu" if device == "cpu" else "gpu"
        self.encoders = [e for e in bundle.manifest.encoders if kind in e.devices and not (exact and e.approximate)]
        self._threads_per_stream = max(threads // streams, 1)
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()
        self._turns = threading.Semaphore(streams)

    def run(self, samples: Floats) -> Outputs:
        manifest = self.bundle.manifest
        samples = pad_window(samples, manifest.windowing)
        with self._turns:
            outputs = self.encode(featurize(samples, manifest.front_end), self.encoder_for(len(samples)))
            if manifest.side_graph:
                outputs |= run_graph(self._session(manifest.side_graph), {"samples": samples})
            return outputs | self.run_heads(outputs)

    def encoder_for(self, length: int) -> Encoder:
        return next(encoder for encoder in self.encoders if encoder.longest is None or length <= encoder.longest)

    def encode(self, features: Floats, encoder: Encoder) -> Outputs:
        # One window a call: 8-bit graphs scale by their whole input, so a batch would mix its clips.
        return run_graph(self._session(encoder.file, self.device, self._threads_per_stream), {"features": features})

    def run_heads(self, outputs: Outputs) -> Outputs:
        """The logits of the heads that score whole windows."""
        file = self.bundle.manifest.heads_graph
        return run_graph(self._session(file), outputs) if file else {}

    def _session(self, file: str, device: Device = "cpu", threads: int = 1) -> Session:
        with self._opening:
            if file not in self._sessions:
                self._sessions[file] = open_session(self.bundle.folder / file, device, threads)
            return self._sessions[file]


def run_graph(session: Session, inputs: dict[str, Floats]) -> Outputs:
    """Inputs and outputs have no batch axis."""
    results = session.run(None, {put.name: inputs[put.name][np.newaxis] for put in session.get_inputs()})
    return {put.name: result[0] for put, result in zip(session.get_outputs(), results, strict=True)}
