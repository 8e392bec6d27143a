"""Models in transformers' own layouts: bare encoders, AST, and anyone's audio classifier."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from earmark.bundle import fingerprint
from earmark.manifest import EventRule, Head, Source
from earmark_export.blueprint import Blueprint
from earmark_export.checkpoints import load_extractor, load_pretrained
from earmark_export.errors import CheckpointError, MismatchError
from earmark_export.heads import Layout, Stack, heads_graph
from earmark_export.job import Job, read_json
from earmark_export.models import encoders
from earmark_export.models.families import AUDIOSET_FAMILIES, by_ranges, is_audioset
from earmark_export.models.traced import optimum_blueprint
from earmark_export.verification import Upstream

HEAD = "labels"
# AudioSet's labels are incomplete, so models trained on it score low: a clear sound often gets 0.4.
AUDIOSET_THRESHOLD = 0.3

log = logging.getLogger("earmark.export")


def encoder(job: Job) -> Blueprint:
    return _bare_encoder(job, job.locate(job.repositories[0]))


def audioset(job: Job) -> Blueprint:
    return _classifier(job, job.locate(job.repositories[0]), multi_label=True)


def any_classifier(job: Job) -> Blueprint:
    """A repository or a folder that is not in the catalogue."""
    repository = job.repositories[0]
    local = (Path(repository.name) / "config.json").is_file()
    if local:
        job.sources.append(Source(f"local folder {job.name}", fingerprint(Path(repository.name))))
    folder = Path(repository.name) if local else job.locate(repository, weights=False)
    config = read_json(folder / "config.json")
    classifies = any(name.endswith("Classification") for name in config.get("architectures") or [])
    if not classifies and config.get("model_type") not in encoders.BUILT_TYPES:
        raise CheckpointError(f"{job.name} is not an audio classifier, nor a Whisper, AST, WavLM or wav2vec2 encoder")
    if config.get("auto_map"):
        job.require_trust(repository.name)
    folder = folder if local else job.locate(repository)
    return (
        _classifier(job, folder, remote_code=bool(config.get("auto_map"))) if classifies else _bare_encoder(job, folder)
    )


def _bare_encoder(job: Job, folder: Path) -> Blueprint:
    model, extractor = load_pretrained(transformers.AutoModel, folder), load_extractor(folder)
    tower = model.encoder if model.config.model_type == "whisper" else model
    blueprint = encoders.encoder_blueprint(job, tower, extractor)
    forward = partial(
        encoders.upstream_forward, extractor, lambda x: {"embedding": encoders.pooled_embedding(tower, x)}
    )
    window = blueprint.graphs.manifest.windowing.length
    return Upstream(forward, f"transformers' {type(tower).__name__}", job.sounds, window).first_match([blueprint])


def _classifier(job: Job, folder: Path, multi_label: bool = False, remote_code: bool = False) -> Blueprint:
    model = load_pretrained(transformers.AutoModelForAudioClassification, folder, remote_code)
    extractor = load_extractor(folder)
    head = _head(model.config, multi_label)
    forward = partial(encoders.upstream_forward, extractor, lambda values: {HEAD: model(values).logits})

    def verified(blueprint: Blueprint) -> Blueprint:
        manifest = blueprint.graphs.manifest
        window = manifest.windowing
        # Without a rule each window is an event, and events must not overlap.
        manifest = replace(
            manifest, heads=(head,), windowing=window if head.events else replace(window, hop=window.length)
        )
        upstream = Upstream(forward, f"transformers' {type(model).__name__}", job.sounds, window.length)
        return upstream.first_match([replace(blueprint, graphs=replace(blueprint.graphs, manifest=manifest))])

    if model.config.model_type in encoders.BUILT_TYPES and not remote_code:
        try:
            return verified(_built(job, model, extractor))
        except MismatchError as error:
            log.info("%s; tracing the model instead", error)
    return verified(optimum_blueprint(job, model, extractor, HEAD))


def _built(job: Job, model: Any, extractor: Any) -> Blueprint:
    mixes_layers = getattr(model.config, "use_weighted_layer_sum", False)
    layer_weights = torch.softmax(model.layer_weights, 0).detach().numpy() if mixes_layers else None
    tower = model.encoder if model.config.model_type == "whisper" else model.base_model
    blueprint = encoders.encoder_blueprint(job, tower, extractor, layer_weights)
    # The projector is linear, so it may as well come after the mean.
    top = {
        name: tensor for name, tensor in model.state_dict().items() if name.startswith(("projector.", "classifier."))
    }
    heads = heads_graph(model.config.hidden_size, {HEAD: Stack.read(top, Layout(activation=None))})
    return replace(blueprint, graphs=replace(blueprint.graphs, heads=heads))


def _head(config: Any, multi_label: bool) -> Head:
    labels = tuple(str(config.id2label[index]) for index in range(config.num_labels))
    if config.problem_type == "regression":
        raise CheckpointError("the model predicts numbers with no stated range; only classifiers export")
    if is_audioset(labels):
        families, threshold = by_ranges(AUDIOSET_FAMILIES, len(labels)), AUDIOSET_THRESHOLD
    elif multi_label or config.problem_type == "multi_label_classification" or len(labels) == 1:
        families, threshold = labels, 0.5
    else:
        return Head(HEAD, labels, labels, "softmax", summary="embedding")
    rule = EventRule((threshold,) * len(labels), (threshold,) * len(labels))
    return Head(HEAD, labels, families, "sigmoid", events=rule)
