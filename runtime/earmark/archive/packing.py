"""A report as text, exactly: how it leaves a worker, and how it is kept for resuming."""

import base64
import json
from typing import Any

import numpy as np

from earmark.results import Classification, Embedding, Event, Score, Timeline
from earmark.writers.report import Report


def pack(report: Report) -> str:
    """The file's name is left out: another run may spell it differently."""
    content = {"error": report.error} if report.result is None else report.result
    return json.dumps(content, default=_plain, separators=(",", ":"))


def is_failure(packed: str) -> bool:
    return packed.startswith('{"error"')


def unpack(file: str, packed: str) -> Report:
    fields = json.loads(packed)
    if "error" in fields:
        return Report(file, error=fields["error"])
    if "vector" in fields:
        return Report(file, Embedding(**fields | {"vector": np.frombuffer(base64.b64decode(fields["vector"]), "<f4")}))
    if "scores" in fields:
        return Report(file, Classification(**fields | {"scores": [Score(**score) for score in fields["scores"]]}))
    return Report(file, Timeline(**fields | {key: list(map(_event, fields[key])) for key in ("events", "dropped")}))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return base64.b64encode(value.astype("<f4").tobytes()).decode()
    return {name: field for name, field in vars(value).items() if field is not None}


def _event(fields: dict[str, Any]) -> Event:
    fields["top"] = tuple(Score(**score) for score in fields["top"])
    return Event(**fields)
