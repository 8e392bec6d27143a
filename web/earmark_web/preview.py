"""A result made in advance, which the page shows while the model is on its way."""

import base64
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from earmark import Model
from earmark.audio import read_samples
from earmark.features import LogMel, log_mel
from earmark.writers.records import event_record, score_record

FRAMES_A_COLUMN = 3


def preview(model: Model, recording: Path) -> dict[str, Any]:
    front_end = model.manifest.front_end
    assert isinstance(front_end, LogMel)
    audio = (read_samples(recording, model.sample_rate), model.sample_rate)
    timeline = model.label(audio)
    decibels = log_mel(audio[0], replace(front_end, max_gain_db=None, scale=1.0, offset=0.0))
    columns = decibels[::FRAMES_A_COLUMN].round().clip(-128, 127).astype("i1")
    return {
        "duration": timeline.duration,
        "events": [event_record(event) for event in timeline.events],
        "scores": [score_record(score) for score in model.classify(audio).scores],
        "heads": [asdict(head) for head in model.heads],
        "front_end": asdict(front_end),
        "picture": {"base64": base64.b64encode(columns.tobytes()).decode(), "step": FRAMES_A_COLUMN},
    }
