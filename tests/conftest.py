import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

# The stand-ins are trained as the tests run, and sums in another order would give other weights.
os.environ["OMP_NUM_THREADS"] = "1"

ROOT = Path(__file__).parents[1]
# Enough to run every path; the bar itself is the same.
CHECKING_CLIPS = 16


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of bundles."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference folder ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def sample():
    return ROOT / "samples" / "sample.flac"


@pytest.fixture(scope="session")
def run_folder(request, tmp_path_factory):
    """Parallel workers share it: their own folders lie side by side in it."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if hasattr(request.config, "workerinput") else own


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory, run_folder):
    """The folder of small stand-in repositories, and their PyTorch models."""
    from tests.stand_ins.repositories import write_all

    own, root = tmp_path_factory.mktemp("stand_ins"), run_folder / "repositories"
    models = write_all(own)
    # Every worker makes the same bytes, but a bundle knows its checkpoints by their paths.
    with FileLock(root.with_suffix(".lock")):
        if not root.exists():
            shutil.copytree(own, root)
    return root, models


class Bundles(dict):
    """A catalogue name to the folder of its small stand-in bundle, exported when first asked for."""

    def __init__(self, request, folder):
        self.request, self.folder = request, folder

    def __missing__(self, name):
        from earmark_export.exporting import export
        from earmark_export.job import Settings

        self[name] = self.folder / name
        with FileLock(self.folder / f"{name}.lock"):
            if not self[name].exists():
                root, _ = self.request.getfixturevalue("stand_ins")
                export(name, self[name], Settings((root,), trust_remote_code=True, checking_clips=CHECKING_CLIPS))
        return self[name]


@pytest.fixture(scope="session")
def bundles(request, run_folder):
    """EARMARK_TEST_BUNDLES names a folder that keeps them between runs, for work that does not touch exporting."""
    return Bundles(request, Path(os.environ.get("EARMARK_TEST_BUNDLES") or run_folder / "bundles"))
