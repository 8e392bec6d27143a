"""Results as plain data, rounded as every format writes them."""

from typing import Any

from earmark.results import Event, Score, Timeline
from earmark.writers.report import Report


def event_record(event: Event) -> dict[str, Any]:
    times = {"start": round(event.start, 3), "end": round(event.end, 3)}
    return times | {"label": event.label, "family": event.family, "score": round(event.score, 4)}


def score_record(score: Score) -> dict[str, Any]:
    record = {"label": score.label, "score": round(score.score, 4), "family": score.family}
    return record | ({"description": score.description} if score.description else {})


def file_record(report: Report) -> dict[str, Any]:
    record: dict[str, Any] = {"file": report.file}
    if (result := report.result) is None:
        return record | {"error": report.error}
    record["duration"] = round(result.duration, 3)
    if isinstance(result, Timeline):
        record["events"] = [event_record(event) for event in result.events]
    else:
        record["scores"] = [score_record(score) for score in result.scores]
    return record | ({"warning": result.warning} if result.warning else {})
