"""Label Studio: a task for each recording, with the events as a prediction."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from earmark.writers.jsonl import write_array
from earmark.writers.records import file_record
from earmark.writers.report import Report, Shape


def write_label_studio(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    write_array((_task(file_record(report), shape) for report in reports if report.result), out)


def _task(record: dict[str, Any], shape: Shape) -> dict[str, Any]:
    predictions: dict[str, list[dict[str, Any]]] = {} if "model" in shape.tags else {shape.model: []}
    for index, event in enumerate(record["events"]):
        value = {"start": event["start"], "end": event["end"], "labels": [event["label"]]}
        region: dict[str, Any] = {"id": f"e{index}", "from_name": "label", "to_name": "audio", "type": "labels"}
        region |= {"value": value | {"channel": event.get("channel", 1) - 1}, "score": event["score"]}
        predictions.setdefault(event.get("model", shape.model), []).append(
            region | {"original_length": record["duration"]}
        )
    address = shape.audio_url + quote(os.fsencode(Path(record["file"]).as_posix().lstrip("/")))
    return {
        "data": {"audio": address} | {key: record[key] for key in ("file", "caption") if key in record},
        "predictions": [{"model_version": model, "result": regions} for model, regions in predictions.items()],
    }
