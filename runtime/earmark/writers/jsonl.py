"""One line of JSON for each file."""

import json
from collections.abc import Iterable
from typing import TextIO

from earmark.writers.records import file_record
from earmark.writers.report import Report


def write_jsonl(reports: Iterable[Report], out: TextIO) -> None:
    for report in reports:
        print(json.dumps(file_record(report)), file=out, flush=True)
