"""Results as plain data, rounded as every format writes them."""

from collections.abc import Iterator
from typing import Any

from earmark.results import Embedding, Event, Score, Timeline
from earmark.writers.report import Report, Shape

COLUMNS = {
    "events": ("start", "end", "label", "family", "score"),
    "scores": ("label", "family", "score"),
    "embedding": ("embedding",),
    "caption": ("duration", "caption"),
}


def event_record(event: Event) -> dict[str, Any]:
    times = {"start": round(event.start, 3), "end": round(event.end, 3)}
    record = times | {"label": event.label, "family": event.family, "score": round(event.score, 4)}
    top = [score_record(score) for score in event.top]
    return record | _present(model=event.model, channel=event.channel, top=top, reason=event.reason)


def score_record(score: Score) -> dict[str, Any]:
    record = {"label": score.label, "score": round(score.score, 4), "family": score.family}
    return record | _present(description=score.description, model=score.model, channel=score.channel)


def file_record(report: Report) -> dict[str, Any]:
    record: dict[str, Any] = {"file": report.file}
    if (result := report.result) is None:
        return record | {"error": report.error}
    if isinstance(result, Embedding):
        # The shortest digits that give the same 32-bit float back.
        record["embedding"] = result.vector.astype(str).astype(float).tolist()
    elif isinstance(result, Timeline):
        record |= {"duration": round(result.duration, 3), "events": [event_record(event) for event in result.events]}
        record |= _present(dropped=[event_record(span) for span in result.dropped])
    else:
        record |= {"duration": round(result.duration, 3), "scores": [score_record(score) for score in result.scores]}
    if report.caption:
        record["caption"] = report.caption.text
    return record | _present(warning=result.warning)


def columns_of(shape: Shape) -> tuple[str, ...]:
    return ("file", *COLUMNS[shape.rows], *(shape.tags if shape.rows != "caption" else ()))


def rows_of(report: Report, shape: Shape) -> Iterator[list[Any]]:
    """One for each event or score, or else one for the file. A file that failed has none."""
    if report.result is not None:
        record, columns = file_record(report), columns_of(shape)
        for item in record[shape.rows] if shape.rows in ("events", "scores") else [record]:
            yield [report.file, *(item[column] for column in columns[1:])]


def _present(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
