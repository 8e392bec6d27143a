import json
import shutil

import numpy as np
import pytest

import earmark as library
from earmark.bundle import find_bundle, read_manifest
from earmark.known_answer import known_answer_error
from earmark_cli import loading
from tests.cli.labelling import earmark
from tests.train import toys


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return toys.class_folders(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return toys.timed_scenes(tmp_path_factory.mktemp("scenes"))


def train(data, output, *options):
    return json.loads(earmark("train", data, "-o", output, "--threads", 1, "-f", "json", *options).stdout)


def value(result, name):
    return result["figures"][name]["strict"]["value"]


def rows_of(clips):
    return [[path, path.parent.name, int(path.stem)] for path in sorted(clips.glob("*/*.wav"))]


def with_splits(rows):
    return [[*row, "test" if row[2] < 3 else "train"] for row in rows]


def fresh(kind):
    return toys.sound(kind, 99), toys.RATE


def test_a_folder_of_classes_becomes_a_bundle(clips, tmp_path):
    result = train(clips, tmp_path / "mine")
    assert (result["counts"]["clips"], value(result, "accuracy")) == (6, 1)
    model = library.load(tmp_path / "mine")
    assert [model.classify(fresh(kind)).top(1)[0].label for kind in toys.KINDS] == list(toys.KINDS)
    assert model.manifest.quality["accuracy"] == 1 > model.manifest.quality["accuracy.low"]
    assert model.manifest.files["weights.bin"] == library.load().manifest.files["weights.bin"]
    assert known_answer_error(model.network) <= 1
    assert "held out, accuracy: 1" in earmark("models", tmp_path / "mine").stdout


def test_the_figures_are_held_out_and_are_those_of_the_bundle(clips, tmp_path):
    """A head learns random labels by heart, so only its training figures can be good."""
    rows = rows_of(clips)
    labels = np.random.default_rng(0).permutation([row[1] for row in rows])
    rows = with_splits([[row[0], label, row[2]] for row, label in zip(rows, labels, strict=True)])
    data = toys.table(tmp_path / "random.csv", "path,label,group,split", rows)
    result = train(data, tmp_path / "mine")
    measured = [
        json.loads(earmark("eval", data, "-m", tmp_path / "mine", "-f", "json", *split).stdout)
        for split in ([], ["--split", "train"])
    ]
    assert result["figures"] == measured[0]["figures"]
    assert value(result, "accuracy") < 0.7 and value(measured[1], "accuracy") > 0.9


def test_a_run_is_seeded_and_its_embeddings_are_cached(clips, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    data = shutil.copytree(clips, tmp_path / "clips")

    def run(*options):
        log = earmark("train", data, "-o", tmp_path / "mine", "--epochs", 3, *options).stderr
        return int(log.split(", ")[1].split()[0]), read_manifest(tmp_path / "mine").files["heads.onnx"]

    cached, weights = run("--threads", 2)
    assert cached == 0 and run("--threads", 1) == (30, weights)
    assert run("--seed", 1)[1] != weights
    for entry in list((tmp_path / "cache").rglob("*.bin")):
        entry.write_bytes(entry.read_bytes()[:-8])
    assert run() == (0, weights)
    toys.write(data / "tone" / "0.wav", toys.sound("tone", 50))
    assert run()[0] == 29
    assert run("--window", 0.6)[0] == 0


def test_folded_and_masked_classes_are_listed_and_never_predicted(clips, tmp_path):
    rows = [
        [path, {0: "Buzz", 1: "junk"}.get(n, label) if label == "tone" else label] for path, label, n in rows_of(clips)
    ]
    train(toys.table(tmp_path / "t.csv", "path,label", rows), tmp_path / "m", "--fold", "buzz=tone", "--mask", "junk")
    model = library.load(tmp_path / "m")
    assert set(model.heads[0].labels) - set(model.labels) == {"Buzz", "junk"}
    scores = model.classify(clips / "tone" / "0.wav").scores
    assert scores[0].label == "tone" and sum(score.score for score in scores) == pytest.approx(1)


def test_cross_validation_measures_every_clip_once(clips, tmp_path):
    rows = [[path, label, group % 2] for path, label, group in rows_of(clips)]
    own = train(toys.table(tmp_path / "t.csv", "path,label,fold", rows), tmp_path / "m", "--epochs", 30)
    assert "trained on 30 recordings, and measured by 2-fold" in read_manifest(tmp_path / "m").verification
    dealt = train(clips, tmp_path / "m", "--cross-validate", 3, "--epochs", 30)
    assert [(each["counts"]["clips"], value(each, "accuracy") > 0.9) for each in (own, dealt)] == [(30, True)] * 2


def test_several_labels(tmp_path):
    sets = [("tone",), ("clicks",), ("tone", "clicks"), ()] * 10
    mixes = [sum((toys.sound(kind, i) for kind in own), toys.sound("hiss", i) / 50) for i, own in enumerate(sets)]
    rows = [[toys.write(tmp_path / f"{i}.wav", mixes[i]), ";".join(own)] for i, own in enumerate(sets)]
    result = train(toys.table(tmp_path / "t.csv", "path,labels", rows), tmp_path / "m")
    assert result["task"] == "tags" and value(result, "map") > 0.9
    both = library.load(tmp_path / "m").label((fresh("tone")[0] + fresh("clicks")[0], toys.RATE))
    assert {event.label for event in both.events} == {"tone", "clicks"}


def test_a_score_is_in_its_own_units_and_clamped(tmp_path):
    def mix(decibels, seed):
        return toys.sound("tone", seed) + toys.sound("hiss", seed) * 10 ** (decibels / 20)

    levels = np.linspace(-50, -10, 60)
    rows = [[toys.write(tmp_path / f"{i}.wav", mix(level, i)), level] for i, level in enumerate(levels)]
    data = toys.table(tmp_path / "t.csv", "path,Noise dB", rows)
    result = train(data, tmp_path / "m", "--target", "noise db", "--limits", -50, -10)
    assert value(result, "mae") < value(result, "mae_of_a_constant") / 2 and value(result, "pearson") > 0.85
    model = library.load(tmp_path / "m")
    assert (model.heads[0].activation, model.heads[0].limits) == ("clamp", (-50, -10))
    assert model.classify((mix(-20, 99), toys.RATE))["noise_db"] == pytest.approx(-20, abs=8)
    assert "pearson" in earmark("eval", data, "-m", tmp_path / "m").stdout


def marked_test(scenes):
    header, *lines = scenes.read_text().splitlines()
    rows = [[*line.split(","), "test" if index >= 14 else "train"] for index, line in enumerate(lines)]
    return toys.table(scenes.with_name("split.csv"), header + ",split", rows)


@pytest.mark.parametrize("encoder", ["voice", "wavlm", "blend"])
def test_a_locator_on_each_kind_of_encoder(encoder, scenes, bundles, tmp_path):
    data, folder = marked_test(scenes), find_bundle(encoder) if encoder == "voice" else bundles[encoder]
    # A waveform encoder with random weights tells noise from a tone, and not one noise from another.
    folds = ["--fold", "clicks=hiss"] * (encoder == "wavlm")
    result = train(data, tmp_path / "m", "--encoder", folder, "--epochs", 60, "--hidden", 32, *folds)
    assert value(result, "f1@0.5") >= 0.8
    measured = json.loads(earmark("eval", data, "-m", tmp_path / "m", "-f", "json", *folds).stdout)
    assert measured["figures"] == result["figures"]
    model = library.load(tmp_path / "m")
    assert known_answer_error(model.network) <= 1
    # Past the first window of every encoder.
    long = toys.sound("tone", 7, 36) * 0.1
    long[33 * toys.RATE :][:12_800] += toys.sound("hiss", 99)
    hiss = max(model.label((long, toys.RATE), only="hiss").events, key=lambda event: event.score)
    assert (hiss.start, hiss.end) == pytest.approx((33, 33.8), abs=0.2)


def test_a_locator_can_be_the_encoder_of_another_and_ast_cannot(scenes, bundles, tmp_path):
    train(scenes, tmp_path / "first", "--epochs", 1)
    train(scenes, tmp_path / "second", "--epochs", 1, "--encoder", tmp_path / "first", "--only", "hiss")
    assert [score.label for score in library.load(tmp_path / "second").classify(fresh("hiss")).scores] == ["hiss"]
    refusal = earmark("train", scenes, "-o", tmp_path / "m", "--encoder", bundles["ast"], status=2)
    assert "no token for each moment" in refusal.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]


@pytest.mark.parametrize("recipe", ["locator", "laughter"])
def test_two_recordings_leave_no_validation_split_and_still_train(recipe, tmp_path):
    for index in range(2):
        samples = toys.sound("tone", index, 14) * 0.1
        samples[32_000:44_800] += toys.sound("hiss", index)
        toys.write(tmp_path / "data" / f"{index}.wav", samples).with_suffix(".txt").write_text("2\t2.8\tlaugh\n")
    result = train(tmp_path / "data", tmp_path / "m", "--recipe", recipe, "--epochs", 100)
    model = library.load(tmp_path / "m")
    assert result["counts"]["events"] == 1 and model.heads[0].events.on[0] == 0.5
    window = model.manifest.windowing.length / toys.RATE
    # One recording teaches little about another, but the one that was learnt has its laugh found.
    events = [event for path in (tmp_path / "data").glob("*.wav") for event in model.label(path).events]
    assert any(event.start < 2.4 < event.end < 2.8 + window for event in events)


def test_laughter_with_prosody(bundles, tmp_path):
    data = marked_test(toys.timed_scenes(tmp_path, names=("Laughter", "cough")))
    result = train(data, tmp_path / "m", "--recipe", "laughter", "--encoder", bundles["wavlm"])
    assert [row["class"] for row in result["classes"]] == ["laugh"] and value(result, "f1@0.2") >= 0.8
    options = "-m", tmp_path / "m", "-f", "json", "--fold", "laughter=laugh", "--only", "laugh"
    assert json.loads(earmark("eval", data, *options).stdout)["figures"] == result["figures"]
    manifest = read_manifest(tmp_path / "m")
    assert (manifest.side_graph, manifest.windowing.length, manifest.windowing.hop) == ("side.onnx", 80_000, 40_000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [*rows, ["gone.wav", "tone", 5, "train"]], "line 32: there is no file"),
        (lambda rows: [[rows[0][0], "bell", 0, "test"], *rows[1:]], "no more than one clip of bell"),
        (
            lambda rows: [[*rows[0][:3], "train"], *rows[1:]],
            "a group on both sides, which would inflate the figures: 0",
        ),
        (lambda rows: [*rows, ["copy.flac", "tone", 5, "train"]], "the same sound on both sides"),
        (lambda rows: [*rows, ["t.csv", "tone", 5, "train"]], "cannot be used"),
        (lambda rows: [[rows[0][0], "", 0, "test"], *rows[1:]], "line 2: 0.wav has no label"),
        (lambda rows: [[*rows[0][:3], ""], *rows[1:]], "line 2: 0.wav has no split"),
        (lambda rows: [[p, "bell" if s == "test" else label, g, s] for p, label, g, s in rows], "nothing to train on"),
        (lambda rows: [[p, "bell" if g == 5 else label, g, s] for p, label, g, s in rows], "bell in one group only"),
        (lambda rows: [[p, "tone", g, s] for p, _, g, s in rows], "a head needs others too"),
    ],
)
def test_bad_data_is_reported_before_the_encoder_is_opened(change, message, clips, tmp_path, monkeypatch):
    monkeypatch.delattr(loading, "open_model")
    toys.write(tmp_path / "copy.flac", toys.sound("tone", 0) / 3)
    data = toys.table(tmp_path / "t.csv", "path,label,group,split", change(with_splits(rows_of(clips))))
    assert message in earmark("train", data, "-o", tmp_path / "m", status=1).stderr
    assert not (tmp_path / "m").exists()


def test_nothing_of_the_users_is_written_over(clips, tmp_path):
    notes = tmp_path / "notes.html"
    notes.write_text("mine")
    assert "not a bundle's" in earmark("train", clips, "-o", tmp_path, status=1).stderr
    assert "not a report" in earmark("train", clips, "-o", tmp_path / "m", "--report", notes, status=2).stderr
    encoder = shutil.copytree(find_bundle("voice"), tmp_path / "encoder")
    assert "holds the encoder" in earmark("train", clips, "-o", encoder, "--encoder", encoder, status=2).stderr
    assert notes.read_text() == "mine" and read_manifest(encoder).name == "voice"
