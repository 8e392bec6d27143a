"""Add a column of events to a Hugging Face data set. Needs `pip install datasets`.

python examples/datasets_map.py clips/*.wav
"""

import io
import sys
from typing import Any

from datasets import Audio, Dataset, Features, List, Value

import earmark

EVENT = {"start": Value("float64"), "end": Value("float64"), "label": Value("string"), "score": Value("float64")}


def events_of(row: dict[str, Any], model: earmark.Model) -> dict[str, Any]:
    audio = row["audio"]
    timeline = model.label(io.BytesIO(audio["bytes"]) if audio["bytes"] else audio["path"])
    return {"events": [{field: getattr(event, field) for field in EVENT} for event in timeline.events]}


def with_events(dataset: Dataset, processes: int = 2) -> Dataset:
    """The model is pickled into each process. earmark decodes the sound itself, so `datasets` need not."""
    dataset = dataset.cast_column("audio", Audio(decode=False))
    # Stating the type keeps clips with no events from deciding it.
    features = Features({**dataset.features, "events": List(EVENT)})
    return dataset.map(events_of, fn_kwargs={"model": earmark.load(threads=1)}, features=features, num_proc=processes)


if __name__ == "__main__":
    for row in with_events(Dataset.from_dict({"audio": [{"path": path, "bytes": None} for path in sys.argv[1:]]})):
        print(row["audio"]["path"], [event["label"] for event in row["events"]])
