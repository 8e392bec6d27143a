import io
import os
import threading

import av
import numpy as np
import pytest
import soundfile

from earmark import AudioError
from earmark.audio import Recording, live_blocks, read_samples
from tests.runtime.encoding import add_video, encode

CODECS = {
    "wav": "pcm_s16le", "aiff": "pcm_s16be", "flac": "flac", "mp3": "libmp3lame", "opus": "libopus",
    "webm": "libopus", "m4a": "aac", "caf": "pcm_s16le",
}  # fmt: skip


@pytest.fixture(scope="module")
def speech(sample):
    return read_samples(sample)[:128_000]


def read(audio):
    recording = Recording(audio, 16_000)
    return np.concatenate(list(recording)), recording.warning


@pytest.mark.parametrize("extension", CODECS)
def test_a_whole_file_has_no_warning_and_a_cut_one_says_so(tmp_path, speech, extension):
    options = {"movflags": "faststart"} if extension == "m4a" else None
    path = encode(tmp_path / f"a.{extension}", speech, 48_000, CODECS[extension], options=options)
    samples, warning = read(path)
    assert warning is None
    assert len(samples) == pytest.approx(len(speech), abs=400)

    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    part, warning = read(path)
    assert "truncated" in warning
    assert 0.3 * len(speech) < len(part) < 0.7 * len(speech)
    assert np.allclose(part[:32_000], samples[:32_000], atol=1e-4)


@pytest.mark.parametrize("container", ["RF64", "W64"])
def test_long_kinds_of_wav_say_so_too(tmp_path, speech, container):
    soundfile.write(tmp_path / "a", speech, 16_000, format=container)
    assert read(tmp_path / "a")[1] is None
    assert "truncated" in read(io.BytesIO((tmp_path / "a").read_bytes()[:50_000]))[1]


def test_a_wav_written_to_a_pipe_is_not_called_truncated(tmp_path, speech):
    data = bytearray(encode(tmp_path / "a.wav", speech).read_bytes())
    for place in (4, data.index(b"data") + 4):
        data[place : place + 4] = b"\xff" * 4
    samples, warning = read(io.BytesIO(data))
    assert (len(samples), warning) == (len(speech), None)


def test_webm_without_a_duration_is_read_whole(tmp_path, speech):
    path = encode(tmp_path / "a.webm", speech, 48_000, "libopus", options={"live": "1"})
    recording = Recording(path, 16_000)
    list(recording)
    assert recording.stated_duration is None
    assert (recording.duration, recording.warning) == (pytest.approx(8, abs=0.03), None)


def test_m4a_with_its_index_at_the_end_is_read_through_a_pipe(tmp_path, speech):
    path = encode(tmp_path / "a.m4a", speech, 44_100, "aac")
    assert path.read_bytes().index(b"moov") > path.read_bytes().index(b"mdat")
    reading, writing = os.pipe()

    def feed():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(path.read_bytes())

    threading.Thread(target=feed).start()
    with os.fdopen(reading, "rb") as pipe:
        assert np.array_equal(read(pipe)[0], read(path)[0])


def test_tags_that_are_not_utf8_are_ignored(tmp_path, speech):
    path = encode(tmp_path / "a.mp4", speech, 44_100, "aac")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe8"))
    assert len(read(path)[0]) >= len(speech)


def test_a_track_that_starts_late_keeps_the_videos_times(tmp_path, speech):
    samples, _ = read(encode(tmp_path / "a.mkv", speech, 16_000, "flac", video=True, delay=2))
    assert not samples[:32_000].any()
    assert np.allclose(samples[32_000:], speech, atol=1e-3)


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+delay_moov"])
@pytest.mark.parametrize("delay", [0, 2])
def test_a_videos_sound_is_read_without_its_pictures(tmp_path, speech, flags, delay):
    path = encode(tmp_path / "a.mp4", speech, 48_000, "aac", video=True, options={"movflags": flags}, delay=delay)
    samples, warning = read(path)
    assert (len(samples) / 16_000, warning) == (pytest.approx(8 + delay, abs=0.05), None)


def test_a_video_costs_only_its_sound_and_a_cut_one_says_so(tmp_path):
    class Counted(io.FileIO):
        taken = 0

        def read(self, size=-1):
            self.taken += len(data := super().read(size))
            return data

    with av.open(str(path := tmp_path / "a.mov"), "w", options={"movflags": "faststart"}) as container:
        sound = container.add_stream("pcm_s16le", 16_000, layout="mono")
        pictures = container.add_stream("rawvideo", 1, width=640, height=480, pix_fmt="rgb24")
        for second in range(20):
            frame = av.AudioFrame.from_ndarray(np.ones((1, 16_000), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, 16_000 * second
            container.mux(sound.encode(frame))
            container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((480, 640, 3), np.uint8))))
    with Counted(path) as file:
        assert len(read(file)[0]) == 20 * 16_000
    assert file.taken < path.stat().st_size / 4
    assert "truncated" in read(io.BytesIO(path.read_bytes()[: path.stat().st_size // 2]))[1]


def test_damage_in_the_middle_keeps_later_times(tmp_path, speech):
    data = bytearray(encode(tmp_path / "a.flac", speech, codec="flac").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 4000] = bytes(4000)
    samples, warning = read(io.BytesIO(data))
    assert "damaged" in warning
    assert np.allclose(samples[-16_000:], speech[-16_000:], atol=1e-3)
    assert len(samples) == len(speech)


def test_joined_files_may_change_rate_and_channels(tmp_path, speech):
    parts = [encode(tmp_path / "a.aac", speech, 44_100, "aac"), encode(tmp_path / "b.aac", [speech] * 2, 22_050, "aac")]
    samples, _ = read(io.BytesIO(b"".join(part.read_bytes() for part in parts)))
    assert len(samples) / 16_000 == pytest.approx(16, abs=0.2)


@pytest.mark.parametrize(("channels", "container"), [(8, "FLAC"), (16, "WAV"), (12, "OGG")])
def test_many_channels(tmp_path, speech, channels, container):
    soundfile.write(tmp_path / "a", np.tile(speech[:32_000, None], channels), 16_000, format=container)
    assert np.corrcoef(read(tmp_path / "a")[0][:32_000], speech[:32_000])[0, 1] > 0.98


def test_each_bad_file_names_its_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not sound\n" * 100)
    (tmp_path / "noise.flac").write_bytes(np.random.default_rng(0).bytes(5000))
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 16_000)
    soundfile.write(tmp_path / "nan.wav", np.full(100, np.nan), 16_000, "FLOAT")
    with av.open(str(tmp_path / "mute.mp4"), "w") as container:
        add_video(container, 1)
    causes = {
        "missing.wav": "no such file", "empty.wav": "empty", "text.mp3": "not an audio", "noise.flac": "corrupt",
        "header.wav": "no samples", "nan.wav": "NaN", "mute.mp4": "no audio stream",
    }  # fmt: skip
    for name, cause in causes.items():
        with pytest.raises(AudioError, match=cause):
            read(tmp_path / name)


def test_a_playlist_opens_nothing_else(tmp_path, speech):
    encode(tmp_path / "other.wav", speech)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AudioError):
        read(tmp_path / "list.wav")


@pytest.mark.parametrize("extension", CODECS)
def test_mangled_files_give_sound_or_an_audio_error_and_print_nothing(tmp_path, speech, extension, capfd):
    whole = encode(tmp_path / f"a.{extension}", speech[:16_000], 48_000, CODECS[extension]).read_bytes()
    rng = np.random.default_rng(0)
    for _ in range(25):
        data = np.frombuffer(whole, np.uint8).copy()[: rng.integers(1, len(whole) * 2)]
        data[rng.integers(min(len(data), rng.choice([64, 1000, 10**6])), size=5)] = rng.integers(256, size=5)
        try:
            assert np.isfinite(read_samples(io.BytesIO(data.tobytes()))).all()
        except AudioError as error:
            assert "\n" not in str(error)
    assert capfd.readouterr().err == ""


def test_arrays_of_any_type_and_layout_are_the_same_sound(speech):
    integers = np.rint(speech * 32_768).astype(np.int16)
    stereo = np.stack([integers, integers])
    for array in (integers, speech.astype(float), stereo, stereo.T, integers[:, None], integers.astype(np.int32) << 16):
        assert np.allclose(read_samples((array, 16_000)), speech, atol=1e-6)


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        ((np.array([0, np.nan]), 16_000), "NaN"),
        ((np.array([0, np.inf]), 16_000), "infinite"),
        ((np.zeros(9, np.int64), 16_000), "int64"),
        ((np.zeros((2, 2, 9)), 16_000), "shape"),
        ((np.zeros((100, 100)), 16_000), "100 channels"),
        ((np.zeros(9), 16), "sample rate"),
        (np.zeros(9), "sample_rate"),
    ],
)
def test_bad_arrays_are_refused_by_name(audio, cause):
    with pytest.raises(AudioError, match=cause):
        read_samples(audio)


@pytest.mark.parametrize("other", [-1, -0.7, 0])
def test_an_opposed_or_silent_channel_loses_nothing(speech, other):
    speech, level = speech[7000:], (1 - other) / 2 if other else 1
    assert np.allclose(read_samples(([speech, other * speech], 16_000)), level * speech, atol=2e-3)


def test_two_speakers_on_their_own_channels_are_averaged(speech):
    left, right = speech[8000:40_000], speech[88_000:120_000]
    assert np.allclose(read_samples(([left, right], 16_000)), (left + right) / 2, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_block_sizes_do_not_change_the_samples(speech, seed):
    rng = np.random.default_rng(seed)
    stereo = np.stack([speech, speech * np.where(np.arange(len(speech)) < 50_000, 1, -1)], axis=1)
    blocks = np.split(stereo, np.sort(rng.integers(len(speech), size=40)))
    assert np.allclose(
        np.concatenate(list(live_blocks(blocks, 44_100, 16_000))), read_samples((stereo, 44_100)), atol=1e-6
    )


def test_files_from_other_software_open(shared):
    paths = [path for path in (shared / "formats").glob("*/*") if path.suffix != ".txt"]
    assert paths
    for path in paths:
        samples, warning = read(path)
        assert (warning, len(samples) > 16_000, samples.any()) == (None, True, True), path
