import json
import shutil

import numpy as np
import pytest

import earmark
from earmark.bundle import BUILT_IN, read_manifest


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUILT_IN / "voice", tmp_path / "mine")


def edit(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_copy_opens_by_its_folder(folder, sample):
    assert earmark.load(folder).label(sample) == earmark.load().label(sample)


def test_a_model_that_is_not_cached_names_the_command():
    with pytest.raises(earmark.ModelNotFoundError, match="earmark export wav2vec2"):
        earmark.load("wav2vec2")


def test_a_changed_or_missing_file_is_refused_by_name(folder):
    with (folder / "weights.bin").open("r+b") as file:
        file.write(b"changed")
    with pytest.raises(earmark.BundleError, match=r"weights\.bin is corrupt"):
        earmark.load(folder)
    (folder / "cpu.onnx").unlink()
    with pytest.raises(earmark.BundleError, match=r"cpu\.onnx is missing"):
        earmark.load(folder)


def test_a_newer_format_is_refused_by_name(folder):
    edit(folder, format=2, heads="something new")
    with pytest.raises(earmark.BundleError, match=r"mine has bundle format 2.*upgrade"):
        earmark.load(folder)


@pytest.mark.parametrize("name", ["../voice/cpu.onnx", "/cpu.onnx", "..", "C:cpu.onnx", "a\\b"])
def test_a_manifest_cannot_point_outside_its_folder(folder, name):
    files = read_manifest(folder).files
    for changes in ({"files": files | {name: "0"}}, {"namer": {"folder": name, "manifest_sha256": "0"}}):
        edit(folder, **{"files": files} | changes)
        with pytest.raises(earmark.BundleError, match="not a plain file name"):
            earmark.load(folder)


def places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_a_mangled_manifest_works_or_is_refused_in_one_line(folder):
    rng, text = np.random.default_rng(0), (folder / "manifest.json").read_text()
    junk = [None, True, -1, 0, 1, 7, 1e300, 2**40, float("nan"), "", "x", [], [[]], {}]
    refused = 0
    for _ in range(120):
        content = json.loads(text)
        parent, key = (found := list(places(content)))[rng.integers(len(found))]
        parent[key] = junk[rng.integers(len(junk))]
        (folder / "manifest.json").write_text(json.dumps(content))
        try:
            earmark.load(folder, device="cpu").label((np.zeros(8000), 16_000))
        except earmark.EarmarkError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 60
