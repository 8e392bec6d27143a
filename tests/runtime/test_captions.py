import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark import Event, Timeline
from earmark.captions.cues import Caption, Cue, TranscriptError, Word
from earmark.captions.transcripts import LARGEST_TRANSCRIPT_BYTES, find_transcript, read_transcript
from earmark.captions.weaving import is_burst, weave
from earmark.writers.report import Report
from earmark.writers.subtitles import srt, vtt
from tests.mangling import mangled_json, mangled_text

WORDS = [("That", 0.0, 0.2), ("was", 0.2, 0.5), ("not", 1.5, 1.7), ("the", 1.7, 1.8), ("plan.", 2.1, 2.5)]
TEXT = "That was not the plan."
SRT = "1\n00:00:00,000 --> 00:00:02,500\nThat was not\nthe plan.\n\n2\n00:00:04,000 --> 00:00:05,000\n<i>Café</i> 42\n"
VTT = "WEBVTT\n\n00:00.000 --> 00:02.500\nThat was not\nthe plan.\n\n00:04.000 --> 00:05.000\n<i>Café</i> 42\n"
CAPTION = "That was (laugh) not the plan. [pause 1.5s] Café 42"


def burst(start, end, label="laugh"):
    return Event(start, end, label, "laughter", 0.9)


LAUGH = burst(0.6, 1.4)


@pytest.fixture
def read(tmp_path):
    def transcript(content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_transcript(tmp_path / "t")

    return transcript


def timed(key="word", space=" "):
    return [{key: space + word, "start": start, "end": end} for word, start, end in WORDS]


def written(writer, caption):
    return writer(Report("a.wav", Timeline(9, []), caption=caption))


@pytest.mark.parametrize(
    ("bursts", "expected"),
    [
        ([], "That was [pause 1.0s] not the [pause 0.3s] plan."),
        ([LAUGH], "That was (laugh) not the [pause 0.3s] plan."),
        ([burst(1.4, 1.6)], "That was (laugh) not the [pause 0.3s] plan."),
        ([burst(1.4, 1.62)], "That was [pause 1.0s] not (laugh) the [pause 0.3s] plan."),
        (
            [burst(0, 0), burst(2, 3, "sigh"), burst(7, 8)],
            "(laugh) That was [pause 1.0s] not the [pause 0.3s] plan. (sigh) (laugh)",
        ),
        (
            [burst(0.5, 1.5, "sigh"), burst(0.6, 0.8), burst(0.7, 0.9)],
            "That was (laugh) (sigh) not the [pause 0.3s] plan.",
        ),
    ],
)
def test_a_burst_stands_before_the_first_word_at_or_after_its_midpoint(bursts, expected, read):
    assert weave(read({"segments": [{"start": 0, "end": 2.5, "words": timed()}]}), bursts).text == expected


def test_a_shorter_gap_is_no_pause(read):
    words = [{"word": "a", "start": 0, "end": 1}, {"word": "b", "start": "1.29", "end": 2}]
    assert weave(read({"words": words}), []).text == "a b"
    assert weave(read({"words": timed()}), [], pauses=False).text == TEXT


WHISPERS = {
    "whisper": {"segments": [{"start": 0, "end": 1, "text": "", "words": []}, {"text": TEXT, "words": timed()}]},
    "whisper-timestamped": [{"start": 0, "end": 2.5, "words": timed("text", "")}],
    "api": {
        "text": TEXT,
        "segments": [{"text": TEXT}],
        "words": [word | {"word": word["word"].strip(" .")} for word in timed()],
    },
    "transformers": {"chunks": [{"text": f" {w}", "timestamp": [a, b if b < 2.5 else None]} for w, a, b in WORDS]},
    "whisper.cpp": {
        "transcription": [{"text": f" {w}", "offsets": {"from": int(a * 1e3), "to": int(b * 1e3)}} for w, a, b in WORDS]
    },
    "whisperx": {"segments": [{"start": 0, "end": 2.5, "words": [{"word": "That"}, *timed(space="")[1:]]}]},
}


@pytest.mark.parametrize("content", WHISPERS.values(), ids=WHISPERS)
def test_each_kind_of_whisper_json(content, read):
    assert weave(read(content), [LAUGH]).text == "That was (laugh) not the [pause 0.3s] plan."


def test_words_keep_their_spacing(read):
    words = [{"word": word, "start": i, "end": i + 1} for i, word in enumerate([" well", "-known", " one"])]
    assert weave(read({"segments": [{"words": words}]}), []).text == "well-known one"
    assert weave(read("00:00:00,000 --> 00:00:05,000\n那不是计划。"), [burst(2, 3)]).text == "那不是 (laugh) 计划。"


SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "doubled crlf": lambda text: text.replace("\n", "\r\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "empty cues": lambda text: (
        text + "\n3\n00:00:03.000 --> 00:00:03.500\n\n4\n00:00:06.000 --> 00:00:07.000\n<i></i>\n"
    ),
    "loose times": lambda text: text.replace("00:00:0", "0:0:").replace("500", "5").replace(" --> ", "-->"),
}


@pytest.mark.parametrize("text", [SRT, VTT], ids=["srt", "vtt"])
@pytest.mark.parametrize("saved", SAVED)
def test_subtitles_as_people_save_them(text, saved, read):
    assert weave(read(SAVED[saved](text)), [LAUGH]).text == CAPTION


def test_vtt_notes_names_and_settings_are_no_words(read):
    text = "WEBVTT - a\nKind: captions\n\nSTYLE\n::cue {}\n\nfirst\n00:00.000 --> 00:01.000 align:start\n"
    caption = weave(
        read(text + "<v Ann Lee>Tom &amp; I</v>\n\nNOTE not\nspoken\n\nlast\n00:01.000 --> 00:02.000\n1984\n"), []
    )
    assert caption.text == "Tom & I 1984"
    assert "00:00:01.000 align:start\n<v Ann Lee>Tom &amp; I</v>\n" in written(vtt, caption)
    assert "00:00:01,000\nTom & I\n" in written(srt, caption)


def test_automatic_captions_use_their_word_times_and_are_not_repeated(read):
    text = (
        "WEBVTT\n\n00:00.000 --> 00:03.000\n \nthat<00:00.200><c> was</c><00:00.400><c> not</c>\n\n"
        "00:03.000 --> 00:03.010\nthat was not\n \n\n"
        "00:03.010 --> 00:05.000\nthat was not\nthe<00:04.900><c> plan</c>\n"
    )
    assert weave(read(text), [burst(0.25, 0.35), burst(4.5, 4.8)]).text == "that was (laugh) not the (laugh) plan"


def test_subtitles_keep_their_cues_and_a_burst_between_them_gets_its_own(read):
    assert written(srt, weave(read(SRT), [LAUGH, burst(3, 3.5, "sigh"), burst(4.9, 5, "cough")])) == (
        "1\n00:00:00,000 --> 00:00:02,500\nThat was (laugh) not\nthe plan.\n\n"
        "2\n00:00:03,000 --> 00:00:03,500\n(sigh)\n\n"
        "3\n00:00:04,000 --> 00:00:05,000\n<i>Café</i> 42 (cough)\n\n"
    )
    assert "pause" not in written(srt, weave(read(SRT), []))


@pytest.mark.parametrize("empty", ["", "WEBVTT\n", {"segments": []}])
def test_an_empty_transcript_gives_the_bursts_alone(empty, read):
    assert weave(read(empty), [LAUGH]).text == "(laugh)"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just words.", "it has no times"),
        ({"text": TEXT}, "it has no times"),
        ({"segments": [{"text": TEXT}]}, "have no times"),
        ('{"segments": [', "line 1 is not valid JSON"),
        ({"segments": [1]}, "lists of objects"),
        ({"words": [{"word": "a", "start": "soon"}]}, "'soon' is not a time"),
        ({"words": [{"word": "a", "start": float("inf")}]}, "inf is not a time"),
        ({"words": timed(), "text": 1}, "1 is not text"),
        ({"chunks": [{"text": "a", "timestamp": [1]}]}, "is not a start and an end"),
        ({"transcription": [{"text": "a", "offsets": {"from": 10**400}}]}, "is not a time"),
        (SRT.replace("04,000 -->", "04,000 ->"), "line 7: cannot read the times"),
        (SRT.replace("05,000", "03,000"), "line 7: the cue ends before it starts"),
        (SRT.encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_a_transcript_that_cannot_be_read_says_why(content, cause, read):
    with pytest.raises(TranscriptError, match=cause):
        read(content)


def test_entities_for_line_breaks_do_not_end_a_cue(read):
    assert written(srt, read("WEBVTT\n\n00:00.000 --> 00:01.000\na&#10;&#10;b\n")).endswith(",000\na b\n\n")


def test_plain_text_is_laid_over_the_speech_and_not_over_silence(tmp_path):
    (tmp_path / "a.txt").write_text("That was\nnot the plan.\n")
    transcript = read_transcript(tmp_path / "a.txt")
    heard = [burst(0.5, 1), burst(5, 5.9, "speech"), burst(6, 7, "sigh"), burst(12, 13.4, "Speech"), burst(13.5, 14)]
    assert weave(transcript, heard, heard=heard).text == "(laugh) That was (sigh) not the plan. (laugh)"
    with pytest.raises(TranscriptError, match="no speech was found"):
        weave(transcript, [LAUGH], heard=[LAUGH])
    with pytest.raises(TranscriptError, match="it has 31 s; give Whisper's JSON"):
        weave(transcript, [], heard=[burst(0, 31, "speech")])


def test_plain_text_comes_last_and_a_label_track_is_none(tmp_path):
    (tmp_path / "a.wav.txt").write_text("8.600000\t9.280000\tcough\n")
    with pytest.raises(TranscriptError, match="as a file of labels does"):
        read_transcript(find_transcript(tmp_path, "a.wav", "", True))
    (tmp_path / "a.srt").touch()
    assert find_transcript(tmp_path, "a.wav", "", True).name == "a.srt"


def test_an_empty_json_file_is_a_failed_export(tmp_path):
    (tmp_path / "t.json").touch()
    with pytest.raises(TranscriptError, match="not valid JSON"):
        read_transcript(tmp_path / "t.json")


def test_a_transcript_past_the_limit_is_refused(tmp_path):
    (tmp_path / "t").touch()
    os.truncate(tmp_path / "t", LARGEST_TRANSCRIPT_BYTES + 1)
    with pytest.raises(TranscriptError, match="limit of 100 MB"):
        read_transcript(tmp_path / "t")


def test_speech_music_and_things_are_no_bursts():
    names = [("speech", "speech"), ("Guitar", "music"), ("Car", "sounds_of_things"), ("Giggle", "laughter")]
    assert [is_burst(Event(0, 1, *name, 1)) for name in names] == [False, False, False, True]


TIMES = st.tuples(st.integers(0, 60), st.integers(0, 20)).map(lambda pair: (pair[0] / 10, sum(pair) / 10))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(TIMES, st.lists(st.none() | TIMES, min_size=1, max_size=5)), max_size=4),
    st.lists(TIMES, max_size=5),
)
def test_no_word_and_no_burst_is_lost_or_moved(cues, spans):
    transcript = Caption(
        [
            Cue(*times, [Word(f"w{c}.{w}", *(t or ())) for w, t in enumerate(words)])
            for c, (times, words) in enumerate(sorted(cues, key=lambda cue: cue[0]))
        ],
        "json",
    )
    bursts = [burst(*span, str(index)) for index, span in enumerate(sorted(spans, key=sum))]
    tokens = weave(transcript, bursts, pauses=False).text.split()
    assert [token for token in tokens if token[0] == "w"] == transcript.text.split()
    placed = [bursts[int(token[1:-1])] for token in tokens if token[0] == "("]
    assert sorted(placed, key=bursts.index) == bursts
    assert [b.start + b.end for b in placed] == sorted(b.start + b.end for b in bursts)


ROLLING = "WEBVTT\n\nNOTE a\n\nid\n00:00.000 --> 00:03.000 line:0\n<v A>a<00:00.200><c> b</c> &amp; c\n\n" + VTT[8:]


def is_read(path):
    """Or else it is refused in one line. What is read can be woven, and written with each cue in one piece."""
    try:
        caption = weave(read_transcript(path), [LAUGH, burst(3, 3.5)], pauses=False)
    except TranscriptError as error:
        assert "\n" not in str(error)
        return False
    assert all(0 <= cue.start <= cue.end for cue in caption.cues) and caption.text.count("(laugh)") >= 2
    for writer in (srt, vtt):
        blocks = written(writer, caption).split("\n\n")[writer is vtt : -1]
        assert len(blocks) == len(caption.cues)
    return True


@pytest.mark.parametrize("name", [*WHISPERS, "srt", "vtt", "json"])
def test_a_mangled_transcript_is_read_or_refused_in_one_line(name, tmp_path):
    texts = {"srt": SRT, "vtt": ROLLING, "json": json.dumps(WHISPERS["api"])}
    path, outcomes = tmp_path / f"t.{name if name in texts else 'json'}", set()
    for text in mangled_text(texts[name], 400) if name in texts else mangled_json(WHISPERS[name], 200):
        path.write_bytes(text.encode())
        outcomes.add(is_read(path))
    assert outcomes == {True, False}
