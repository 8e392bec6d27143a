"""NumPy's .npz: `files`, and `embeddings` with a row for each."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from typing import TextIO

import numpy as np

from earmark.results import Embedding
from earmark.writers.report import Report, Shape


def write_npz(reports: Iterable[Report], out: TextIO, shape: Shape) -> None:
    files, width = [], 0
    # The header states the number of rows, so they wait on disk until it is known.
    with tempfile.TemporaryFile() as rows:
        for report in reports:
            if isinstance(report.result, Embedding):
                files.append(report.file)
                width = len(report.result.vector)
                rows.write(report.result.vector.astype("<f4").tobytes())
        rows.seek(0)
        with zipfile.ZipFile(out.buffer, "w") as archive:
            with archive.open("files.npy", "w", force_zip64=True) as member:
                np.save(member, np.array(files, str))
            with archive.open("embeddings.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(files), width)}
                np.lib.format.write_array_header_1_0(member, header)
                shutil.copyfileobj(rows, member)
