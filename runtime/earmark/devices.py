"""Open an ONNX graph on a device."""

from pathlib import Path
from typing import Literal, TypeAlias

import onnxruntime

from earmark.errors import BundleError

Device = Literal["cpu"]
Session: TypeAlias = onnxruntime.InferenceSession


def open_session(graph: Path | bytes, device: Device = "cpu", threads: int = 1) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Windows vary in length, and a plan would be kept for each.
    options.enable_mem_pattern = False
    # Idle threads must not spin on the cores that decoding and other graphs need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return Session(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        name = graph if isinstance(graph, Path) else "the graph"
        raise BundleError(f"{name} does not load on {device}: {str(error).splitlines()[0]}") from error
