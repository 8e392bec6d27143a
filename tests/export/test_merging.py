import numpy as np
import onnx
import pytest
import torch
import transformers

import earmark
from earmark.manifest import Manifest
from earmark_export import selection
from earmark_export.blueprint import Blueprint
from earmark_export.bundling import make_bundle
from earmark_export.checkpoints import tensors_of
from earmark_export.merging import _closest_pairs, _merge, merged_graph
from earmark_export.sounds import Sounds
from earmark_export.towers.ast import SpectrogramTransformer, kaldi_front_end
from earmark_quantize.graph import Graph
from earmark_quantize.judge import Graphs, run_all
from tests.quantize.errors import relative_error
from tests.stand_ins import encoders


@torch.no_grad()
def tower(frames, blocks):
    """Without positions, patches of the same sound are the same token."""
    config = transformers.ASTConfig(**encoders.SMALL_AST | {"num_hidden_layers": blocks, "max_length": frames})
    model = encoders.enliven(transformers.ASTModel(config))
    model.embeddings.position_embeddings.zero_()
    return SpectrogramTransformer(tensors_of(model), kaldi_front_end(128, frames, -4, 4), (10, 10), 1, 1e-12)


def merge(rows, sizes, count):
    graph = Graph()
    given = graph.input("rows", [1, None, None]), graph.input("sizes", [1, None, 1])
    own_rows, own_sizes = (graph.Squeeze(each, [0]) for each in given)
    merged = _merge(own_rows, own_sizes, *_closest_pairs(own_rows, own_sizes, 2, count))
    for name, value in zip(("merged", "totals"), merged, strict=True):
        graph.output(name, graph.Unsqueeze(value, [0]), None)
    (found,) = run_all(graph.model(), [{"rows": np.float32(rows), "sizes": np.float32(sizes)[:, None]}])
    return found["merged"], found["totals"][:, 0]


def test_several_tokens_may_join_one_and_class_tokens_join_none():
    rows, sizes = merge(np.c_[[10, 10, 9, 50, 30, 10, 12]], [1, 1, 1, 1, 1, 2, 1], 2)
    assert rows[:, 0].tolist() == [10, 10, 50, 30, 10.25]
    assert sizes.tolist() == [1, 1, 1, 1, 4]


def test_a_token_that_stands_for_many_is_the_last_to_move():
    rows, _ = merge(np.c_[[0, 0, 10, 11, 50, 52]], [1, 1, 9, 9, 1, 1], 1)
    assert rows[:, 0].tolist() == [0, 0, 10, 11, 51]


@pytest.mark.parametrize("seed", range(5))
def test_merging_keeps_the_sum_of_the_tokens(seed):
    rng = np.random.default_rng(seed)
    tokens = int(rng.integers(10, 200))
    rows, sizes, count = rng.normal(size=(tokens, 8)), rng.integers(1, 5, tokens), int(rng.integers(1, tokens // 2))
    merged, totals = merge(rows, sizes, count)
    assert len(merged) == tokens - count and totals.sum() == sizes.sum()
    assert totals @ merged == pytest.approx(sizes @ rows, abs=1e-3)


@pytest.mark.parametrize("blocks", [1, 2, 12])
def test_tokens_that_are_the_same_merge_at_no_cost(blocks):
    ast, rng = tower(106, blocks), np.random.default_rng(0)
    noise = rng.normal(size=(106, 128)).astype(np.float32)
    steady = np.where(np.arange(106)[:, None] < 10, noise, np.float32(0.5))
    merged, whole = merged_graph(ast, 0.6), ast.graph()
    assert relative_error(merged, whole, [{"features": steady}]) < 1e-4
    assert relative_error(merged, whole, [{"features": noise}]) > 1e-3


def write_bundle(folder, ast):
    graphs = Graphs(Manifest("toy", (), kaldi_front_end(128, 1024, -4, 4), ast.windowing, ()), ast.graph())
    blueprint = Blueprint(graphs, merged=lambda share: merged_graph(ast, share))
    make_bundle(blueprint, Sounds.packaged(), folder, checking_clips=8)
    return [earmark.load(folder, exact=flag).network.encoder_for(163_840).recipe for flag in (False, True)]


def test_long_windows_lose_the_tokens_that_the_judge_can_spare(tmp_path):
    quick, exact = write_bundle(tmp_path, tower(1024, 2))
    assert quick.startswith(f"{exact}+tokens")
    merging, whole = (onnx.load(tmp_path / name).graph.initializer for name in ("long-cpu.onnx", "cpu.onnx"))
    rounded = {tensor.name for tensor in merging if tensor.data_type == onnx.TensorProto.INT8 and tensor.dims}
    assert rounded and rounded <= {tensor.name for tensor in whole}


def test_merging_that_only_padding_lets_pass_is_refused(tmp_path, monkeypatch):
    judged, verdict_on = [], selection.Judge.verdict_on

    def fails_on_full_windows(judge, recipe, graph):
        judged.append(recipe)
        full = all(len(clip) >= 163_839 for clip in judge.clips)
        return None if full and "tokens" in recipe else verdict_on(judge, recipe, graph)

    monkeypatch.setattr(selection.Judge, "verdict_on", fails_on_full_windows)
    quick, _ = write_bundle(tmp_path, tower(1024, 2))
    assert "tokens" not in quick and any("tokens" in recipe for recipe in judged)
