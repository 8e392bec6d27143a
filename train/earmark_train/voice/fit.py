"""The training loop. Each step's scenes follow from the seed and the step, so a run can resume."""

import logging
import math
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from earmark.features import log_mel
from earmark_train.voice.corpus import Clip
from earmark_train.voice.network import VoiceNetwork
from earmark_train.voice.plain_scenes import PlainSceneMaker
from earmark_train.voice.scenes import SceneMaker
from earmark_train.voice.spec import FRAME_SAMPLES, FRONT_END, WINDOW_FRAMES

SEED = 2027
MIXED_STEPS = 7000
PLAIN_STEPS = 1000
FRAMES_PER_BATCH = 24 * WINDOW_FRAMES
SHORT_WINDOW_SHARE = 0.22
LEARNING_RATE = 3e-4
PLAIN_LEARNING_RATE = 8e-5
WARM_UP_STEPS = 150
DECAY_SHARE = 0.6
STEPS_PER_CHECKPOINT = 200

log = logging.getLogger(__name__)


class Batches(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    def __init__(self, scenes: SceneMaker) -> None:
        self.scenes = scenes

    def __getitem__(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
        rng = np.random.default_rng([SEED, step])
        # Short clips are run unpadded, so the model has to know short windows.
        frames = int(rng.choice([10, 18, 25, 36, 45, 60])) if rng.random() < SHORT_WINDOW_SHARE else WINDOW_FRAMES
        count = min(FRAMES_PER_BATCH // frames, 48)
        scenes = [self.scenes.make(frames * FRAME_SAMPLES, rng) for _ in range(count)]
        features = np.stack([log_mel(scene.samples, FRONT_END) for scene in scenes])
        return torch.from_numpy(features), torch.from_numpy(np.stack([scene.frame_targets() for scene in scenes]))


def fit(clips: list[Clip], checkpoint: Path) -> None:
    """Train on mixed scenes, then on plainer ones. Go on from `checkpoint` if it is there, and keep it up to date."""
    _fit_stage(SceneMaker, clips, checkpoint, range(MIXED_STEPS), LEARNING_RATE)
    _fit_stage(PlainSceneMaker, clips, checkpoint, range(MIXED_STEPS, MIXED_STEPS + PLAIN_STEPS), PLAIN_LEARNING_RATE)


def _fit_stage(maker: type[SceneMaker], clips: list[Clip], checkpoint: Path, stage: range, rate: float) -> None:
    steps = stage.stop
    torch.manual_seed(SEED)
    network = VoiceNetwork.from_base_model().train()
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["step"]
    if done >= steps:
        return

    batches = DataLoader(Batches(maker(clips)), batch_size=None, sampler=range(done, steps), num_workers=1)
    losses, started = [], time.monotonic()
    for step, (features, targets) in enumerate(batches, done + 1):
        optimizer.param_groups[0]["lr"] = rate * _schedule(step - stage.start, len(stage))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(features)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), targets)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        losses.append(loss.item())
        if step % STEPS_PER_CHECKPOINT == 0 or step == steps:
            log.info("step %d of %d, loss %.4f, %.0f s", step, steps, np.mean(losses), time.monotonic() - started)
            losses.clear()
            partial = checkpoint.with_suffix(".partial")
            torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, partial)
            partial.replace(checkpoint)


def _schedule(step: int, steps: int) -> float:
    """Warm up, hold, then fall to zero."""
    return min(step / WARM_UP_STEPS, 1.0, 1 - math.sqrt(max(step / steps - 1 + DECAY_SHARE, 0) / DECAY_SHARE))
