"""`python -m tests.stand_ins FOLDER` writes the full-size stand-ins."""

import sys
from pathlib import Path

from tests.stand_ins.repositories import write_all

write_all(Path(sys.argv[1]), full=True)
