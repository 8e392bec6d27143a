from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from earmark_train.effects import rms
from earmark_train.errors import DataError
from earmark_train.mixing import equal_power_ramp
from earmark_train.splicing import sources as source_module
from earmark_train.splicing.assembly import assemble
from earmark_train.splicing.planning import plan_rows, with_splits
from earmark_train.splicing.settings import Settings
from earmark_train.splicing.sources import Source, Sources
from earmark_train.tables.dataset import Item
from tests.train import toys


def source(folder, samples, rate=toys.RATE):
    return Source.read(toys.write(folder / "source.wav", samples, rate), rate)


def test_a_cut_lands_on_the_least_rms_within_reach(tmp_path):
    samples = toys.sound("hiss", 0, 2)
    samples[17_900:18_100] *= 0.1
    # Quieter, and 200 ms away.
    samples[12_600:12_900] = 0
    assert source(tmp_path, samples).cut_near(16_000) == pytest.approx(18_000, abs=30)


def test_cross_fades_keep_the_power():
    ramp = equal_power_ramp(160)
    assert ramp**2 + ramp[::-1] ** 2 == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_a_row_is_what_its_spans_say(seed, tmp_path):
    rate = (16_000, 24_000)[seed % 2]
    a = source(tmp_path, toys.talk(seed, rate=rate) * 0.2, rate)
    b = source(tmp_path, toys.talk(seed + 50, rate=rate) * 3, rate) if seed % 3 else a
    burst = source(tmp_path, toys.framed(toys.sound("hiss", seed, 0.4, rate) * (seed + 1) / 5, seed, rate), rate)
    row, fade = assemble(a, b, burst, Settings(), np.random.default_rng(seed)), rate // 100
    for own, part in ((a, row.a), (burst, row.burst), (b, row.b)):
        placed, original = row.samples[part.place : part.end], own.samples[part.first : part.last]
        scale = rms(placed[fade:-fade]) / rms(original[fade:-fade])
        assert np.allclose(placed[fade:-fade], original[fade:-fade] * scale, atol=1e-5)
    assert (row.span[1] - row.span[0]) / rate == pytest.approx(0.4, abs=0.03)
    assert 0 <= row.span[0] - row.burst.place <= 0.15 * rate and 0 <= row.burst.end - row.span[1] <= 0.15 * rate
    for start, end in ((row.a.end, row.burst.place), (row.burst.end, row.b.place)):
        assert 0.08 * rate <= end - start <= 0.4 * rate
        assert 0 < rms(row.samples[start:end]) - 1e-8 < 0.05 * rms(row.samples)
    loud = [np.flatnonzero(np.abs(row.samples[p.place : p.end]) > 0.02) + p.place for p in (row.a, row.b)]
    before, after = (rms(row.samples[own[0] : own[-1]]) for own in loud)
    assert 20 * np.log10([after / before, rms(row.samples[slice(*row.span)]) / before]) == pytest.approx(
        [0, row.level_db], abs=0.7
    )
    assert -5 <= row.level_db <= 2
    assert b is not a or row.a.last == row.b.first


def test_a_cut_in_mid_sound_does_not_click(tmp_path):
    steady = source(tmp_path, 0.1 * np.cos(np.arange(32_000) * 0.05))
    row = assemble(steady, steady, steady, Settings(level_db=(40, 40)), np.random.default_rng(0))
    assert np.abs(row.samples).max() < 1
    assert np.abs(np.diff(row.samples, prepend=0, append=0)).max() < 0.06


def test_a_source_is_kept_until_its_last_use_and_only_while_there_is_room(tmp_path, monkeypatch):
    a, b = (toys.write(tmp_path / f"{seed}.wav", toys.sound("hiss", seed, 1)) for seed in range(2))
    monkeypatch.setattr(source_module, "MOST_KEPT_BYTES", 6 * toys.RATE)
    uses = [a, b, a, b, b]
    taken = list(map(Sources(uses, toys.RATE).take, uses))
    assert [taken.index(each) for each in taken] == [0, 1, 0, 3, 3]


def people(counts, **traits):
    return [
        Item(Path(f"{language}{speaker}-{take}"), group=f"{language}{speaker}", language=language, **traits)
        for language, count in counts.items()
        for speaker in range(count)
        for take in range(3)
    ]


def sounds(counts):
    return [Item(Path(f"{label}{index}"), (label,)) for label, count in counts.items() for index in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_even_balanced_and_kept_apart(seed):
    rng = np.random.default_rng(seed)
    sources = with_splits(people({"en": 40, "de": 5}), sounds({"groan": 230, "sniff": 33}), rng)
    rows = plan_rows(*sources, Settings(rows=2000, plain_rows=99), rng)
    # The study's own counts for these two classes.
    for label, count, reuse in (("groan", 2000, {8, 9}), ("sniff", 330, {10}), (None, 100, set())):
        own = [row for row in rows if (row.burst and row.burst.labels[0]) == label]
        assert Counter(row.a.language for row in own) == {"en": count // 2, "de": count // 2}
        assert set(Counter(row.burst.path for row in own if row.burst).values()) == reuse
    assert all(row.a.group == row.b.group and row.a.path != row.b.path for row in rows)
    members = {(name, row.a.split) for row in rows for name in (row.a.group, *([row.burst.path] if row.burst else []))}
    assert len(members) == len(dict(members))
    assert {split for _, split in members} == {"train", "validation", "test"}


def test_too_few_speakers_for_splits():
    rng = np.random.default_rng(0)
    speech, bursts = with_splits(people({"en": 1}), sounds({"sigh": 9}), rng)
    assert {item.split for item in speech + bursts} == {""}
    with pytest.raises(DataError, match="has bursts and no de speaker"):
        with_splits(people({"en": 3}, split="test") + people({"de": 3}, split="train"), bursts, rng)


def test_speech_with_a_validation_split_and_no_test():
    speech = people({"en": 3}, split="train") + [
        replace(item, group="x", split="validation") for item in people({"en": 1})
    ]
    kept, bursts = with_splits(speech, sounds({"sigh": 16}), np.random.default_rng(0))
    assert kept == speech and Counter(item.split for item in bursts) == {"train": 14, "validation": 2}
