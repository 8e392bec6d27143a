"""JSON: a line for each file, alone or in one array."""

import json
from collections.abc import Iterable
from typing import TextIO

from earmark.writers.records import file_record
from earmark.writers.report import Report, Shape


def write_jsonl(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    for report in reports:
        print(json.dumps(file_record(report)), file=out, flush=True)


def write_json(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    write_array(map(file_record, reports), out)


def write_array(items: Iterable[object], out: TextIO) -> None:
    separator = "[\n"
    for item in items:
        print(separator + json.dumps(item), end="", file=out, flush=True)
        separator = ",\n"
    out.write("\n]\n" if separator == ",\n" else "[]\n")
