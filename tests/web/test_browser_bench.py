import numpy as np
import pytest

from earmark.bundle import find_bundle
from earmark_bench.browser import PeerGraph, time_in_browser
from earmark_web.chromium import find_chromium


@pytest.mark.skipif(not find_chromium(), reason="needs Chromium on PATH")
def test_calls_and_the_peers_are_timed():
    voice = find_bundle("voice")
    clips = [np.zeros(8_000, np.float32), np.zeros(16_000, np.float32)]
    peer = PeerGraph(voice / "front_end.onnx", "samples", [clip[None] for clip in clips])
    timings = time_in_browser(voice, clips, backend="wasm", threads=1, repeats=2, peer=peer)
    assert (timings.verb, timings.threads, np.shape(timings.peer_ms)) == ("label", 1, (2, 2))
    assert [len(calls) for calls in timings.calls] == [2, 2]
    for call in timings.calls[0]:
        assert 0 < call.features + call.graph + call.scoring <= call.total
