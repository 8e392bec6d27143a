"""A reward function: rank generated takes by a score head.

python examples/rank_takes.py blend blend take1.wav take2.wav    # model, label, takes
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import earmark
from earmark.audio import Audio


def rewards(model: earmark.Model, label: str, takes: Sequence[Audio]) -> list[float]:
    """A take is a path or, straight from a generator, (samples, sample_rate). One model serves all threads."""
    with ThreadPoolExecutor() as pool:
        return [result[label] for result in pool.map(model.classify, takes)]


if __name__ == "__main__":
    name, label, *takes = sys.argv[1:]
    for reward, take in sorted(zip(rewards(earmark.load(name), label, takes), takes, strict=True), reverse=True):
        print(f"{reward:.3f}  {take}")
