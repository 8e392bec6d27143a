"""ChuckleNet's prosody features as one ONNX graph, so that running the model needs no librosa."""

from earmark_export.prosody.features import prosody_graph
from earmark_export.prosody.variants import NAMES, TOLERANCES, Tolerance, Variant

__all__ = ["NAMES", "TOLERANCES", "Tolerance", "Variant", "prosody_graph"]
