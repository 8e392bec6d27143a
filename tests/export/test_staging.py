from pathlib import Path

import pytest

from earmark_export.staging import contents, scratch_prefix, staged


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_folder_that_exists_is_filled_in_place(tmp_path, monkeypatch):
    (tmp_path / "old").write_text("old")
    (tmp_path / f"{scratch_prefix(tmp_path)}killed").mkdir()
    assert contents(tmp_path) == [tmp_path / "old"]
    monkeypatch.chdir(tmp_path)
    with staged(Path()) as folder:
        (folder / "new").write_text("new")
    assert texts(Path()) == {"new": "new"}


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_move_leaves_the_old_files(tmp_path, monkeypatch, failing):
    for name in "ab":
        (tmp_path / name).write_text("old")
    rename, moves = Path.rename, iter(range(99))

    def unreliable(path, target):
        if next(moves) == failing:
            raise OSError("full")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(OSError, match="full"), staged(tmp_path) as folder:
        for name in "bc":
            (folder / name).write_text("new")
    assert texts(tmp_path) == {"a": "old", "b": "old"}
