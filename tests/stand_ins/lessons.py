"""Toy tasks on the packaged sounds, and fitting a head to one."""

import csv
from functools import cache

import numpy as np
import torch
from torch.nn import functional

from earmark.audio import read_samples
from earmark_export.sounds import PACKAGED, draw_clips

KINDS = ("speech", "human", "singing", "music", "everyday")
CLASSES = 3 * len(KINDS)


@cache
def sources():
    """Each sound, with its kind's number."""
    samples = read_samples(PACKAGED)
    with PACKAGED.with_suffix(".csv").open() as index:
        return [(samples[int(r["start"]) : int(r["end"])], KINDS.index(r["kind"])) for r in csv.DictReader(index)]


def clips(count, longest=48_000):
    """Clips, and for each one of three classes in its kind. The first three classes are speech."""
    chosen = np.resize(np.random.default_rng(0).permutation(len(sources())), count)
    made = [draw_clips([sources()[index][0]], 3, longest, seed=seed)[1] for seed, index in enumerate(chosen)]
    return made, torch.tensor([3 * sources()[index][1] + index % 3 for index in chosen])


def scene(seed, length=480_000):
    """Speech in turn with human sounds, and for each 20 ms whether it is one of those."""
    rng = np.random.default_rng(seed)
    speech, bursts = ([sound for sound, kind in sources() if kind == wanted] for wanted in (0, 1))
    parts, targets = [], []
    while sum(map(len, parts)) < length:
        for pool, longest in ((speech, 40_000), (bursts, 16_000)):
            sound = pool[rng.integers(len(pool))][:longest]
            parts.append(sound * rng.uniform(0.1, 1))
            targets.append(np.full(len(sound), pool is bursts))
    heard = np.arange(length) < (length if seed % 2 else rng.integers(length // 5, length))
    samples, target = (np.concatenate(each)[:length] * heard for each in (parts, targets))
    return samples.astype(np.float32), torch.tensor(target[160::320], dtype=torch.float32)


def fit(score, module, inputs, targets, loss=functional.cross_entropy, steps=100, rate=3e-3):
    """`score` maps inputs to outputs with `module`'s weights."""
    optimizer = torch.optim.AdamW(module.train().parameters(), rate, weight_decay=0.1)
    with torch.enable_grad():
        for _ in range(steps):
            optimizer.zero_grad()
            loss(score(inputs), targets).backward()
            optimizer.step()
    module.eval()
    return module
