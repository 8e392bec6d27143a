"""The steps of the recipe: fit, bundle, measure and credits."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

import earmark
from earmark.bundle import BUILT_IN
from earmark_export.bundling import make_bundle, make_float_bundle
from earmark_export.errors import MismatchError
from earmark_export.layers import Tensors
from earmark_export.sounds import Sounds
from earmark_export.writing import check_replaceable, staged
from earmark_train.voice import fit as training
from earmark_train.voice import measure as reports
from earmark_train.voice.blueprint import HEAD, voice_blueprint
from earmark_train.voice.corpus import read_corpus
from earmark_train.voice.network import VoiceNetwork
from earmark_train.voice.thresholds import best_on_scenes, raise_until_quiet

CHECKING_CLIPS = 500

Corpus = Annotated[Path, typer.Argument(help="The folder with clips.csv.", exists=True, file_okay=False)]
app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.command()
def fit(corpus: Corpus, checkpoint: Path, threads: int = 1) -> None:
    """Train, or go on training. One more core makes the scenes."""
    torch.set_num_threads(threads)
    training.fit(read_corpus(corpus, "train"), checkpoint)


@app.command()
def bundle(corpus: Corpus, checkpoint: Path, output: Path = BUILT_IN / "voice") -> None:
    """Choose thresholds on the validation groups, quantize, and write the bundle."""
    check_replaceable(output)
    validation = read_corpus(corpus, "validation")
    network = VoiceNetwork.from_base_model().eval()
    network.load_state_dict(torch.load(checkpoint, weights_only=True)["network"])
    graphs = voice_blueprint(_tensors(checkpoint)).graphs
    clip = validation[0].samples[: graphs.manifest.windowing.length]
    expected = network(torch.from_numpy(graphs.features(clip))[None])[0].detach().numpy()
    if not np.allclose(graphs.run([clip])[0][HEAD.name], expected, atol=1e-2):
        raise MismatchError("the float graph does not match the PyTorch network")

    with _float_model(checkpoint, best_on_scenes(graphs, validation)) as model:
        blueprint = voice_blueprint(_tensors(checkpoint), raise_until_quiet(model, validation))
    sounds = Sounds.split([clip.samples for clip in validation if clip.kind != "rir"], "the validation groups")
    with staged(output) as folder:
        make_bundle(blueprint, sounds, folder, checking_clips=CHECKING_CLIPS)


@app.command()
def measure(
    corpus: Corpus,
    model: str = "voice",
    meetings: Annotated[Path | None, typer.Option(help="A folder of FLAC files with events.csv.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Compare with this checkpoint's float graph.")] = None,
    validation: Annotated[bool, typer.Option(help="Measure on the validation groups, as when tuning.")] = False,
) -> None:
    """Print the model page's figures."""
    loaded, clips = earmark.load(model, device="cpu"), read_corpus(corpus, "validation" if validation else "test")
    print(*reports.naming_report(loaded, clips), "", *reports.false_burst_report(loaded, clips), "", sep="\n")
    if meetings:
        print(*reports.meetings_report(loaded, meetings), "", sep="\n")
    if checkpoint and (rule := loaded.heads[0].events):
        with _float_model(checkpoint, list(rule.on)) as float_model:
            print(*reports.agreement_report(loaded, float_model, clips))


@app.command()
def credits(corpus: Corpus) -> None:
    """Print the authors of the training clips that are credited file by file."""
    authors = defaultdict(set)
    for clip in read_corpus(corpus, "train"):
        if clip.credit:
            authors[clip.licence].add(clip.credit)
    print("# Credits for the sounds that `voice` was trained on\n\nThe data sets are on [the model's page](voice.md).")
    for licence, names in sorted(authors.items()):
        print(f"\n## {licence}\n", *(f"- {name}" for name in sorted(names)), sep="\n")


@contextmanager
def _float_model(checkpoint: Path, thresholds: list[float]) -> Iterator[earmark.Model]:
    with tempfile.TemporaryDirectory() as folder:
        make_float_bundle(voice_blueprint(_tensors(checkpoint), thresholds).graphs, Path(folder))
        yield earmark.load(folder, device="cpu")


def _tensors(checkpoint: Path) -> Tensors:
    state = torch.load(checkpoint, weights_only=True)["network"]
    return Tensors({name: tensor.numpy() for name, tensor in state.items()})


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    app()
