import json
import shutil

import numpy as np
import onnx
import pytest

import earmark
from earmark.bundle import BUILT_IN, read_manifest, sha256
from tests.mangling import mangled_json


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


@pytest.mark.parametrize("name", ["cpu.onnx", "weights.bin", "namer"])
def test_nor_can_it_through_a_link(name, tmp_path, bundles):
    folder = shutil.copytree(bundles["bursts"], tmp_path / "mine")
    (folder / name).symlink_to(shutil.move(folder / name, tmp_path / "outside"))
    with pytest.raises(earmark.BundleError, match=f"{name}.* is a link that leads out"):
        earmark.load(folder)


@pytest.mark.parametrize("location", ["../outside.bin", "{}/outside.bin", "link.bin"])
def test_nor_can_a_graph_take_its_weights_from_outside(location, folder, tmp_path, sample):
    (folder / "link.bin").symlink_to(shutil.copy(folder / "weights.bin", tmp_path / "outside.bin"))
    graph = onnx.load(folder / "cpu.onnx", load_external_data=False)
    for entry in (e for tensor in graph.graph.initializer for e in tensor.external_data if e.key == "location"):
        entry.value = location.format(tmp_path)
    (folder / "cpu.onnx").write_bytes(graph.SerializeToString())
    edit(folder, files=read_manifest(folder).files | {"cpu.onnx": sha256(folder / "cpu.onnx")})
    with pytest.raises(earmark.BundleError, match="does not load"):
        earmark.load(folder, device="cpu").label(sample)


def test_a_linked_folder_opens_and_so_does_a_snapshot_in_the_hubs_cache(folder, tmp_path, sample):
    (tmp_path / "linked").symlink_to(folder, target_is_directory=True)
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "blobs").mkdir()
    for path in folder.iterdir():
        (tmp_path / "snapshot" / path.name).symlink_to(shutil.copy(path, tmp_path / "blobs" / sha256(path)))
    found = [earmark.load(tmp_path / name, device="cpu").label(sample) for name in ("mine", "linked", "snapshot")]
    assert found[0] == found[1] == found[2]


def test_a_namer_must_be_able_to_name(tmp_path, bundles):
    folder = shutil.copytree(bundles["bursts"], tmp_path / "mine")
    manifest = json.loads((folder / "namer" / "manifest.json").read_text())
    mute = [head | {"background": list(range(len(head["labels"])))} for head in manifest["heads"]]
    for changes in ({"heads": mute}, {"namer": {"folder": "again", "manifest_sha256": "0"}}):
        edit(folder / "namer", **manifest | changes)
        edit(folder, namer={"folder": "namer", "manifest_sha256": sha256(folder / "namer" / "manifest.json")})
        with pytest.raises(earmark.BundleError, match="cannot name spans"):
            earmark.load(folder)


@pytest.mark.parametrize("front_end", [{"frame_hop": 1, "fft_size": 16_384}, {"full_frames": 2**40}])
def test_a_manifest_cannot_ask_for_gigabytes_a_window(front_end, folder):
    edit(folder, front_end=front_end)
    with pytest.raises(earmark.BundleError, match="too many frames"):
        earmark.load(folder)


def test_a_name_too_long_for_a_file_is_no_model():
    with pytest.raises(earmark.ModelNotFoundError):
        earmark.load("x" * 300)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["ast", "laughter", "bursts", "voice"])
def test_a_mangled_manifest_works_or_is_refused_in_one_line(name, tmp_path, bundles):
    folder = shutil.copytree(BUILT_IN / name if name == "voice" else bundles[name], tmp_path / "mine")
    audio = (np.random.default_rng(0).normal(0, 0.1, 4000), 16_000)
    outcomes = set()
    for text in mangled_json(json.loads((folder / "manifest.json").read_text()), 100):
        (folder / "manifest.json").write_text(text)
        try:
            model = earmark.load(folder, device="cpu", threads=1)
            found = [*model.label(audio).events, *model.classify(audio).scores]
        except earmark.EarmarkError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
        else:
            assert all(np.isfinite(each.score) for each in found)
            outcomes.add("works")
    assert outcomes == {"works", "refused"}
