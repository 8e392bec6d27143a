"""Fine-tune Whisper's encoder on scenes, prune it, and train it again."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from earmark_train.voice.batches import Batches
from earmark_train.voice.mining import with_false_alarms
from earmark_train.voice.network import VoiceNetwork, loss_of
from earmark_train.voice.pruning import prune


@dataclass(frozen=True)
class Stage:
    # Each step's number is the seed of its scenes.
    steps: range
    scenes: int
    rate: float
    # How many of the steps to take for now.
    until: int | None = None


WHOLE = Stage(range(100_000, 108_000), scenes=24, rate=3e-4)
PRUNING_STEPS = range(200_000, 200_020)
KEPT_HEADS, KEPT_UNITS = 3, 800
PRUNED = Stage(range(9000), scenes=32, rate=4e-4)
STEPS_BEFORE_MINING = 7800
WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7
STEPS_PER_CHECKPOINT = 200

log = logging.getLogger(__name__)


def fit(whole: VoiceNetwork, batches: Batches, folder: Path) -> VoiceNetwork:
    """Go on from the checkpoints in `folder`, and keep them up to date."""
    whole = fit_stage(whole, batches, WHOLE, folder / "whole.pt")
    pruned = prune(whole, batches.of_steps(PRUNING_STEPS, WHOLE.scenes), KEPT_HEADS, KEPT_UNITS)
    pruned = fit_stage(pruned, batches, replace(PRUNED, until=STEPS_BEFORE_MINING), folder / "pruned.pt")
    batches.bank = with_false_alarms(batches.bank, pruned)
    return fit_stage(pruned, batches, PRUNED, folder / "pruned.pt")


def fit_stage(network: VoiceNetwork, batches: Batches, stage: Stage, checkpoint: Path) -> VoiceNetwork:
    network.to(batches.renderer.device)
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    done, total = 0, len(stage.steps)
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["step"]

    losses, started = [], time.monotonic()
    for step, batch in enumerate(batches.of_steps(stage.steps[done : stage.until], stage.scenes), done + 1):
        progress = (step - 0.5) / total
        optimizer.param_groups[0]["lr"] = stage.rate * min(progress / WARM_UP_SHARE, 1, (1 - progress) / DECAY_SHARE)
        loss = loss_of(network, *batch)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.detach())
        if step % STEPS_PER_CHECKPOINT == 0 or step in (stage.until, total):
            mean, seconds = torch.stack(losses).mean().item(), time.monotonic() - started
            log.info("%s: step %d of %d, loss %.4f, %.0f s", checkpoint.stem, step, total, mean, seconds)
            losses.clear()
            partial = checkpoint.with_suffix(".partial")
            torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, partial)
            partial.replace(checkpoint)
    return network
