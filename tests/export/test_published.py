"""Real weights from the hub. Each test is skipped where the hub refuses them."""

import os
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

import earmark
from earmark.audio import read_samples
from earmark_export.errors import DownloadError
from earmark_export.exporting import export, plan_export
from earmark_export.job import Settings

pytestmark = pytest.mark.network
# These download gigabytes and run the repositories' own code, so they wait to be asked for.
large = pytest.mark.skipif(not os.environ.get("EARMARK_TEST_PUBLISHED"), reason="set EARMARK_TEST_PUBLISHED=1")
TRUSTING = Settings(trust_remote_code=True)


def or_skip(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (DownloadError, OSError) as error:
        pytest.skip(str(error)[:200])


def test_whisper_tiny_passes_the_bar_at_a_third_of_the_size():
    model = earmark.load(or_skip(export, "whisper-tiny", settings=Settings(checking_clips=12, exact=True)))
    assert model.manifest.sources[0].repository == "openai/whisper-tiny"
    assert model.manifest.encoders[0].fidelity["centred_cosine"] >= 0.97
    float_bytes = plan_export("whisper-tiny", Settings())[0].graphs.encoder.ByteSize()
    assert sum((model.bundle.folder / name).stat().st_size for name in ("cpu.onnx", "weights.bin")) < 0.35 * float_bytes


@large
def test_asts_known_logits():
    graphs = or_skip(plan_export, "ast", TRUSTING)[0].graphs
    data = "nielsr/audio-spectogram-transformer-checkpoint"
    clip = read_samples(or_skip(huggingface_hub.hf_hub_download, data, "sample_audio.flac", repo_type="dataset"))
    assert np.allclose(graphs.run([clip])[0]["labels"][:3], [-0.8760, -7.0042, -8.6602], atol=2e-2)


@large
def test_the_burst_pipelines_known_answer():
    """The clip is docs/audio/ of github.com/LAION-AI/procedural-voice-captions, and may not be passed on."""
    clip = Path(os.environ.get("EARMARK_TEST_CLIPS", ""), "EN_B00000_S03298_W000123.mp3")
    if not clip.is_file():
        pytest.skip(f"set EARMARK_TEST_CLIPS to a folder with {clip.name}")
    locator, classifier, bursts = (
        or_skip(export, n, settings=TRUSTING) for n in ("burst-locator", "burst-classifier", "bursts")
    )
    assert max(event.score for event in earmark.load(locator).label(clip).events) == pytest.approx(0.966, abs=0.03)
    event = min(earmark.load(bursts).label(clip).events, key=lambda event: abs(event.start - 1.5))
    assert (event.start, event.end) == pytest.approx((1.50, 1.84), abs=0.041)
    assert (event.label, event.score) == ("Breathy Giggle", pytest.approx(0.342, abs=0.05))
    span = read_samples(clip)[24_000:29_440], 16_000
    assert earmark.load(classifier).classify(span)["no_burst"] == pytest.approx(0.003, abs=0.01)
    assert earmark.load(classifier, heads="blend").classify(clip)["blend"] == pytest.approx(5.23, abs=0.15)
