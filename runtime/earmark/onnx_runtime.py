"""onnxruntime, imported with its telemetry off: its official builds report to Microsoft by default."""

import os

# Read once, as the library starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

# For a program that imported it first.
if os.environ["ORT_DISABLE_TELEMETRY"] != "0":
    onnxruntime.disable_telemetry_events()

__all__ = ["onnxruntime"]
