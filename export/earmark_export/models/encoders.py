"""A transformers encoder as a blueprint without heads, and its own forward pass beside it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from earmark.features import SAMPLE_RATE, Floats, FrontEnd, Waveform
from earmark.manifest import Manifest, Windowing
from earmark_export.blueprint import Blueprint, Shortcut
from earmark_export.checkpoints import tensors_of
from earmark_export.errors import CheckpointError
from earmark_export.job import Job
from earmark_export.merging import merged_graph
from earmark_export.towers.ast import SpectrogramTransformer, kaldi_front_end
from earmark_export.towers.padded import PaddedTower
from earmark_export.towers.wavlm import WavLM
from earmark_export.towers.whisper import PooledWhisper, Whisper
from earmark_quantize.judge import Graphs

AST = "audio-spectrogram-transformer"
BUILT_TYPES = (AST, "whisper", "wavlm", "wav2vec2")
WAVEFORM_WINDOW = Windowing(10 * SAMPLE_RATE, 10 * SAMPLE_RATE)
BURST_SAMPLES = 3 * SAMPLE_RATE
WHISPER_STAND_INS = (208, 304, 448, 672)
# AST's error follows the luck of the grouping more than the count, and is worst between 150 and 300.
AST_STAND_INS = (100, 110, 120, 130, 140, 400)


def bare_manifest(job: Job, front_end: FrontEnd, windowing: Windowing) -> Manifest:
    return Manifest(job.name, tuple(job.sources), front_end, windowing, heads=())


def shortcuts(tower: PaddedTower, window: int, longest: int, stand_ins: tuple[int, ...]) -> tuple[Shortcut, ...]:
    """None where there is too little padding to gain from."""
    length, width = tower.positions.shape
    # In a narrow model, the nudges of more stand-ins would take the graph past 35% of the float size.
    counts = tuple(count for count in stand_ins if count < length / 2 and count <= max(1.5 * width, 448))
    return (Shortcut(tower, longest, counts),) if counts and longest <= window / 2 else ()


def whisper_blueprint(job: Job, tower: PooledWhisper) -> Blueprint:
    manifest = bare_manifest(job, tower.whisper.front_end, tower.whisper.windowing)
    short = shortcuts(tower, manifest.windowing.length, BURST_SAMPLES, WHISPER_STAND_INS)
    short = tuple(replace(each, worth_more_clips=True) for each in short)
    return Blueprint(Graphs(manifest, tower.graph()), partial(tower.graph, True), short)


def encoder_blueprint(job: Job, encoder: Any, extractor: Any, layer_weights: Floats | None = None) -> Blueprint:
    """`encoder` is an ASTModel, a WhisperEncoder, a WavLMModel or a Wav2Vec2Model."""
    return replace(_by_type(job, encoder, extractor, layer_weights), original=encoder)


def _by_type(job: Job, encoder: Any, extractor: Any, layer_weights: Floats | None) -> Blueprint:
    config, tensors = encoder.config, tensors_of(encoder)
    if extractor.sampling_rate != SAMPLE_RATE:
        raise CheckpointError(f"{job.name} hears {extractor.sampling_rate} Hz; only {SAMPLE_RATE} Hz models export")
    if config.model_type == "whisper":
        whisper = Whisper.read(tensors, config.encoder_attention_heads)
        if layer_weights is None:
            return whisper_blueprint(job, PooledWhisper(whisper))
        manifest = bare_manifest(job, whisper.front_end, whisper.windowing)
        return Blueprint(Graphs(manifest, whisper.layer_mix_graph(layer_weights)))
    if config.model_type == AST:
        mean, deviation = (extractor.mean, extractor.std) if extractor.do_normalize else (0.0, 0.5)
        front_end = kaldi_front_end(config.num_mel_bins, config.max_length, mean, deviation)
        strides = config.time_stride, config.frequency_stride
        ast = SpectrogramTransformer(tensors, front_end, strides, config.num_attention_heads, config.layer_norm_eps)
        short = shortcuts(ast, ast.windowing.length, BURST_SAMPLES, AST_STAND_INS)
        graphs = Graphs(bare_manifest(job, front_end, ast.windowing), ast.graph())
        return Blueprint(graphs, shortcuts=short, merged=partial(merged_graph, ast))
    wavlm = WavLM(tensors, config, extractor.do_normalize, layer_weights)
    graphs = Graphs(bare_manifest(job, Waveform(), WAVEFORM_WINDOW), wavlm.graph())
    return Blueprint(graphs, partial(wavlm.graph, True))


def upstream_forward(
    extractor: Any, run: Callable[[torch.Tensor], dict[str, torch.Tensor]], samples: Floats
) -> dict[str, torch.Tensor]:
    """transformers' feature extractor, then `run`. Log-mel features are given too, to check the front end."""
    extracted = extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    if "input_features" in extracted:
        return {"features": extracted.input_features.mT} | run(extracted.input_features)
    values = extracted.input_values
    return ({"features": values} if values.ndim == 3 else {}) | run(values)


def pooled_embedding(encoder: Any, values: torch.Tensor) -> torch.Tensor:
    output = encoder(values)
    embedding: torch.Tensor = output.pooler_output if encoder.config.model_type == AST else output[0].mean(dim=1)
    return embedding
