import json

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from earmark.audio import read_samples
from earmark.devices import open_session
from earmark_bench.peers import Peers, quantize_as_stock
from earmark_bench.timing import Runner, time_in_turn
from earmark_cli.main import app
from earmark_export.exporting import plan_export
from earmark_export.job import Settings
from earmark_quantize.graph import Graph


def bench(*arguments):
    return CliRunner().invoke(app, ["bench", "--clips", "2", "--threads", "1", *map(str, arguments)])


def test_runners_take_turns_on_the_same_clips():
    calls = []
    runners = {
        name: Runner(lambda index, name=name: calls.append(f"{name}{index}"), lambda: calls.append("warm"), clips)
        for name, clips in (("a", 3), ("b", 2))
    }
    times = time_in_turn(runners)
    assert (calls, len(times["a"]), len(times["b"])) == (["warm", "warm", "a0", "b0", "b1", "a1", "a2"], 3, 2)


def test_it_reports_as_a_table_json_and_a_plot(tmp_path):
    result = bench("--device", "cpu", "--json", tmp_path / "a.json", "--plot", tmp_path / "a.png")
    assert result.exit_code == 0, result.output
    assert "wasm: not measured" in result.stdout
    row = json.loads((tmp_path / "a.json").read_text())["rows"][0]
    assert list(row["split_ms"]) == ["decoding", "features", "graph", "scoring"]
    assert 0 < row["median_ms"] <= row["p95_ms"] and row["peak_megabytes"] > row["megabytes"] > 0
    assert row["load_ms"] > 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["ast", "bursts", "laughter"])
def test_peers_run_beside_it(bundles, stand_ins, tmp_path, name):
    arguments = ["--model", bundles[name], "--from", stand_ins[0], "--trust-remote-code", "--json", tmp_path / "a.json"]
    result = bench("--peers", "--judge", "4", "--device", "cpu", *arguments)
    assert result.exit_code == 0, result.output
    rows = {row["runner"]: row for row in json.loads((tmp_path / "a.json").read_text())["rows"]}
    assert {"earmark", "PyTorch", "stock float", "stock int8"} <= set(rows)
    assert rows["earmark"]["ratio"] == pytest.approx(rows["stock int8"]["total_ms"] / rows["earmark"]["total_ms"])
    assert name == "bursts" or rows["stock int8"]["fidelity"]["centred_cosine"] > 0.5


def test_peers_compute_what_the_model_does(stand_ins, sample):
    blueprint = plan_export("burst-locator", Settings((stand_ins[0],)))[0]
    peers, window = Peers(blueprint), np.resize(read_samples(sample), 480_000)
    expected = blueprint.graphs.run([window])[0]["embedding"]
    runners = peers.runners(1)
    assert all(np.allclose(runners[name](window), expected, atol=0.01) for name in ("PyTorch", "stock float"))
    assert (peers.folder / "head_model_quantized.onnx").is_file()


def test_an_unknown_device_is_a_wrong_call():
    assert bench("--device", "tpu").exit_code == 2


def test_stock_int8_gets_weights_whose_sums_fit_this_processor(tmp_path):
    graph, values = Graph(), np.ones((1, 64), np.float32)
    graph.output("sums", graph.input("values", [1, 64]) @ np.ones((64, 64)), [1, 64])
    onnx.save(graph.model(), tmp_path / "float.onnx")
    quantize_as_stock(tmp_path / "float.onnx", tmp_path / "int8.onnx")
    np.testing.assert_allclose(open_session(tmp_path / "int8.onnx").run(None, {"values": values})[0], 64, rtol=0.01)
