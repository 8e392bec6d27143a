"""Give each report of a run its caption."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from earmark.archive.job import Job
from earmark.captions.cues import TranscriptError
from earmark.captions.transcripts import find_transcript, read_transcript
from earmark.captions.weaving import is_burst, weave
from earmark.errors import OptionError
from earmark.writers.report import Report


class Captioner:
    """`place` is one recording's transcript, which is read at once, or a folder of transcripts."""

    def __init__(self, place: Path, job: Job, files: Sequence[str], stems: Mapping[str, str], pauses: bool) -> None:
        self.place, self.stems, self.pauses = place, stems, pauses
        # Labels that were asked for by name are written, whatever they are.
        self._named = job.only is not None
        heads = [head for model in job.models for head in model.naming_heads]
        self._ratings = {label for head in heads if head.activation == "clamp" for label in head.labels}
        if len(files) > 1 and not place.is_dir():
            raise OptionError(f"several recordings need a folder of transcripts, and {place} is none")
        self._single = None if place.is_dir() else read_transcript(place)
        self._uses = Counter(Path(file).stem for file in files)

    def caption_each(self, reports: Iterable[Report], outputs: Mapping[str, Path]) -> Iterator[Report]:
        """`outputs` says where a recording's caption will be written, if in a file of its own."""
        for report in reports:
            try:
                yield self._captioned(report, outputs.get(report.file)) if report.result else report
            except TranscriptError as error:
                yield Report(report.file, error=str(error))

    def _captioned(self, report: Report, output: Path | None) -> Report:
        path = self.place
        if not self._single:
            folder, unique = str(PurePosixPath(self.stems[report.file]).parent), self._uses[Path(report.file).stem] == 1
            path = find_transcript(self.place, report.file, folder, unique)
        if output and os.path.realpath(output) == os.path.realpath(path):
            raise TranscriptError(f"its caption would replace its transcript {path}: choose another output")
        bursts = [e for e in report.timeline.events if self._named or (is_burst(e) and e.label not in self._ratings)]
        caption = weave(self._single or read_transcript(path), bursts, self.pauses, heard=report.timeline.events)
        return replace(report, caption=caption)
