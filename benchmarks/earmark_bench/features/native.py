"""Time a case of the command line or of Python, as a fresh process."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from earmark import Model
from earmark.archive.keeper import hidden_beside
from earmark.archive.output import FOLDER_RECORDS
from earmark.writers.formats import FORMATS
from earmark_bench.features import floors
from earmark_bench.features.cases import PYTHON_START, Case
from earmark_bench.features.inputs import Input, Inputs, Sound
from earmark_bench.features.processes import Footprint, run_watched
from earmark_bench.features.rows import Measurement

# A quick case is repeated, and its best run counts.
MOST_RUNS, REPEAT_SECONDS = 3, 1.0
LABEL = "label {input} --format jsonl --output {output}"


class Native:
    def __init__(self, inputs: Inputs, scratch: Path, encoder_name: str, open_model: Callable[[str], Model]) -> None:
        self.inputs, self.scratch, self.encoder_name, self._open_model = inputs, scratch, encoder_name, open_model
        self._records: dict[Input, Path] = {}

    @cached_property
    def encoder(self) -> Path:
        return self._open_model(self.encoder_name).bundle.folder

    def measure(self, case: Case) -> Measurement:
        runs: list[tuple[Footprint, float]] = []
        while len(runs) < MOST_RUNS and sum(run.seconds for run, _ in runs) < REPEAT_SECONDS:
            runs.append(self._run(case))
        best, writing = min(runs, key=lambda run: run[0].seconds)
        decoding = graph = 0.0
        if case.input:
            path = self.inputs.path(case.input)
            decoding = floors.decoding(path) if case.decodes else 0
            model = self.encoder if case.graph == "encoder" else "voice"
            graph = floors.graph(path, model, case.graph == "trailing") if case.graph else 0
        floor = floors.Floor(floors.starting(case.libraries), decoding, graph, writing)
        return Measurement(best.seconds, floor, f"{max(run.peak_megabytes for run, _ in runs):.0f} MB")

    def _run(self, case: Case) -> tuple[Footprint, float]:
        """The run, and the floor for writing what it wrote."""
        path = self.inputs.path(case.input) if case.input else None
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            output = Path(folder, "written", "result")
            output.parent.mkdir()
            if case.stored:
                self._put_records(case, output)
            stdin = path if path and path.suffix == ".raw" else None
            # An empty cache, so that `train` finds no embeddings of an earlier run.
            env = os.environ | {"EARMARK_CACHE": str(Path(folder, "cache"))}
            footprint = run_watched(self._command(case, path, output), stdin, env)
            if case.input and case.call == LABEL:
                kept = self.scratch / f"{case.input}.resume"
                self._records[case.input] = Path(shutil.copyfile(hidden_beside(output, "resume"), kept))
            return footprint, floors.writing([each for each in output.parent.rglob("[!.]*") if each.is_file()])

    def _command(self, case: Case, path: Path | None, output: Path) -> list[object]:
        places = {"input": path, "output": output, "encoder_name": self.encoder_name}
        if "{encoder}" in case.call:
            places["encoder"] = self.encoder
        if "{transcript" in case.call and isinstance(case.input, Sound):
            places["transcript"] = str(self.inputs.transcript(case.input))
        if case.interface == "Python":
            return [sys.executable, "-c", PYTHON_START + case.call.format(**places), path]
        return [sys.executable, "-m", "earmark_cli", *(word.format(**places) for word in case.call.split())]

    def _put_records(self, case: Case, output: Path) -> None:
        assert case.input
        if case.input not in self._records:
            self._run(Case("label", "CLI", case.input, LABEL))
        words = case.call.split()
        is_folder = FORMATS[words[words.index("--format") + 1]].per_recording
        place = output / FOLDER_RECORDS if is_folder else hidden_beside(output, "resume")
        place.parent.mkdir(exist_ok=True)
        shutil.copyfile(self._records[case.input], place)
