from pathlib import Path

import numpy as np
import pytest

from earmark import Event, Timeline
from earmark.writers.audacity import audacity_labels
from earmark.writers.raven import raven_table
from earmark.writers.report import Report
from earmark.writers.textgrid import textgrid
from earmark_train.dealing import deal
from earmark_train.errors import DataError
from earmark_train.tables.reading import read_dataset
from tests.mangling import mangled_text

CLEAN = "path,start,end,label,group\na.wav,0.5,1.25,laugh,ann\na.wav,2,3.125,café,ann\nsub/b.wav,,,,bo\n"
EXPECTED = [("a.wav", "ann", [(0.5, 1.25, "laugh"), (2, 3.125, "café")]), ("sub/b.wav", "bo", [])]


def read(folder, content, name="labels.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(folder / name)


def plain(dataset, folder):
    return [
        (item.path.relative_to(folder).as_posix(), item.group, [(m.start, m.end, m.label) for m in item.marks])
        for item in dataset.items
    ]


def decimal_commas(text):
    return text.replace("0.5", "0,5").replace("1.25", "1,25").replace("3.125", "3,125")


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": decimal_commas(CLEAN.replace(",", ";")),
    "tabs and decimal commas": decimal_commas(CLEAN.replace(",", "\t")),
    "quoted decimal commas": CLEAN.replace("0.5,1.25", '"0,5","1,25"').replace("3.125", '"3,125"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "old mac": CLEAN.replace("\n", "\r"),
    "header's case": CLEAN.replace("path,start,end,label,group", "File Name, Start (s),END,Class,Speaker"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": 'My "labels, by file\nsep=,\n,,,,\n' + CLEAN,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "header again, and a total": CLEAN + CLEAN.splitlines()[0] + "\nTotal,2.5,4.375,,\n",
    "quoted header": CLEAN.replace("path,start,end,label,group", "'path','start','end','label','group'"),
    "colours and padding": CLEAN.replace("laugh", "\x1b[32mlaugh\x1b[0m").replace("café", "café\0\0"),
    "from a chat": f"```csv\n{CLEAN}```\n",
    "clock times": CLEAN.replace(",2,", ",0:00:02,"),
    "another spelling of a path": CLEAN.replace("a.wav,2", "./sub/../a.wav,2"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(name, tmp_path):
    assert plain(read(tmp_path, SAVED[name]), tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("a.wav,laugh\nb.wav,cough\n", "no header line"),
        ("", "no header line"),
        ("path,label\n", "names no recordings"),
        ("path,label,Label\na,b,c\n", "more than one column called label"),
        ("label,group\na,b\n", "no path column"),
        (CLEAN.replace("1.25", "1,25"), "line 2: it has 6 cells"),
        (CLEAN.replace("1.25", "1.25 s"), "line 2: the end '1.25 s' is not a number"),
        (CLEAN.replace("1.25", '"1,25"'), "line 2: .* others in its column a point"),
        ('path,start,end,label\na.wav,2,"1,250",x\n', "decimal comma or a thousands separator"),
        (CLEAN.replace("1.25", "0.25"), "line 2: an event cannot run from 0.5 s to 0.25 s"),
        (CLEAN.replace("laugh", ""), "line 2: an event needs"),
        (CLEAN.replace("laugh", '"laugh'), "line 2: its quotes"),
        (CLEAN.replace("laugh,ann", "laugh,bo"), "more than one group"),
        (CLEAN.replace("sub/b.wav", ""), "line 4: it names no file"),
        ("path,start_ms,end_ms,label\na.wav,500,900,x\n", "in seconds"),
        ("path,label,split\na.wav,x,2\n", "line 2: the split '2'"),
    ],
)
def test_an_ambiguous_table_is_refused_by_its_cause(content, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


def test_labels_have_one_spelling_and_may_share_a_cell(tmp_path):
    rows = 'a,Dog Bark\nb,dog_bark.\nc,Dog Bark;rain\nd,"rain, dog bark"\ne,"Child speech, kid speaking"\ne,rain\n'
    labels = [item.labels for item in read(tmp_path, "path,label\n" + rows).items]
    dog, rain = "Dog Bark", "rain"
    assert labels == [(dog,), (dog,), (dog, rain), (rain, dog), ("Child speech, kid speaking", rain)]


def test_a_last_row_is_kept_if_its_label_only_sounds_like_a_total(tmp_path):
    assert read(tmp_path, "label,path\ngood,a.wav\naverage,b.wav\n").classes == ["average", "good"]
    assert len(read(tmp_path, "label,start,end\nmean,1,2\nmean,3,4\n").items[0].marks) == 2
    assert read(tmp_path, "label,start,end\nlaugh,1,2\nTotal,1,2\n").classes == ["laugh"]


def test_scores_in_any_notation(tmp_path):
    dataset = read(tmp_path, "path;Rating\na;-1,5\nb;\u22122\nc;12%\nd;1E-02\ne;1,250\n")
    assert dataset.values("rating") == [-1.5, -2, 0.12, 0.01, 1.25]


@pytest.mark.parametrize(
    ("name", "write", "encoding"),
    [
        ("talk.txt", audacity_labels, "utf-8"),
        ("talk.Table.1.selections.txt", raven_table, "utf-8-sig"),
        ("talk.wav.TextGrid", textgrid, "utf-8"),
        ("talk.TextGrid", textgrid, "utf-16"),
    ],
)
def test_what_earmark_writes_is_read_back(name, write, encoding, tmp_path):
    spans = [(0.5, 1.25, "laugh"), (1.0, 2.5, "=café"), (3.0, 4.0, "laugh")]
    (tmp_path / "talk.wav").touch()
    (tmp_path / "unlabelled.wav").touch()
    text = write(Report("talk.wav", Timeline(5, [Event(*span, "", 0.9) for span in spans])))
    assert plain(read(tmp_path, text.encode(encoding), name), tmp_path) == [("talk.wav", "", spans)]
    folder = read_dataset(tmp_path)
    assert plain(folder, tmp_path) == [("talk.wav", "", spans)]
    assert "unlabelled.wav" in folder.notes[0]


def test_audacity_and_raven_as_those_programs_write_them(tmp_path):
    audacity = "1,500000\t2,000000\tlaugh\n\\\t100,0\t900,0\n3,000000\t3,000000\tcough\n"
    assert plain(read(tmp_path, audacity, "a.txt"), tmp_path) == [("a", "", [(1.5, 2, "laugh"), (3, 3, "cough")])]
    raven = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n" + "".join(
        f"{number}\t{view}\t{start}\t{start + 1}\t{file}\t{offset}\towl\n"
        for number, start, file, offset in ((1, 2, "a.wav", 2), (2, 65, "b.wav", 5))
        for view in ("Waveform 1", "Spectrogram 1")
    )
    expected = [("a.wav", "", [(2, 3, "owl")]), ("b.wav", "", [(5, 6, "owl")])]
    assert plain(read(tmp_path, raven, "night.txt"), tmp_path) == expected


def test_a_short_textgrid_with_a_point_tier(tmp_path):
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n5\n<exists>\n2\n'
    tiers = '"IntervalTier"\n"a"\n0\n5\n2\n0\n1.5\n""\n1.5\n5\n"say ""ha"""\n"TextTier"\n"b"\n0\n5\n1\n2\n"cough"\n'
    found = plain(read(tmp_path, (head + tiers).replace("\n", "\r\n"), "a.TextGrid"), tmp_path)
    assert found == [("a", "", [(1.5, 5, 'say "ha"'), (2, 2, "cough")])]


def test_a_long_textgrid_as_praat_writes_it(tmp_path):
    text = textgrid(Report("a", Timeline(5, [Event(1.5, 2, "item [2]: size = 3", "", 1)])))
    assert plain(read(tmp_path, text.replace("1.5", "5e-05 ! early"), "a.TextGrid"), tmp_path) == [
        ("a", "", [(5e-05, 2, "item [2]: size = 3")])
    ]
    with pytest.raises(DataError, match=r"line 2\d: an event cannot run from -1.5 s"):
        read(tmp_path, text.replace("1.5", "-1.5"), "a.TextGrid")
    with pytest.raises(DataError, match="more tiers or intervals than it states"):
        read(tmp_path, text.replace("intervals: size = 3", "intervals: size = 2"), "a.TextGrid")


def test_a_textgrid_that_is_cut_short_is_refused(tmp_path):
    text = textgrid(Report("a", Timeline(5, [Event(1, 2, "laugh", "", 1), Event(3, 4, "sigh", "", 1)])))
    for end in range(60, len(text) - 2, 37):
        with pytest.raises(DataError):
            read(tmp_path, text[:end], "a.TextGrid")


def test_folders_of_classes_and_of_splits(tmp_path):
    for name in ("train/dog/a.wav", "train/dog/far/b.MP3", "Test/cat/c.flac", "Test/cat/.d.wav"):
        Path(tmp_path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(tmp_path, name).touch()
    (tmp_path / "train/dog/a.txt").write_text("a transcript")
    found = [(item.path.name, *item.labels, item.split) for item in read_dataset(tmp_path).items]
    assert found == [("c.flac", "cat", "test"), ("a.wav", "dog", "train"), ("b.MP3", "dog", "train")]
    assert [item.labels for item in read_dataset(tmp_path / "train").items] == [("dog",)] * 2
    with pytest.raises(DataError, match=r"no label \(a.wav\)"):
        read_dataset(tmp_path / "train" / "dog")


REPORT = Report("a.wav", Timeline(5, [Event(0.5, 1.25, "laugh", "laughter", 0.9), Event(3, 4, "sigh", "sighs", 1)]))
WELL_FORMED = {
    "timed.csv": CLEAN,
    "clips.csv": 'path;label;score;split;fold\na.wav;dog|rain;1,5;train;1\nb.wav;"cat, dog";12%;test;2\n',
    "paths.csv": "path\na.wav\n",
    "a.txt": audacity_labels(REPORT),
    "a.selections.txt": raven_table(REPORT),
    "a.TextGrid": textgrid(REPORT),
}


def is_read(path):
    """Or else it is refused, by its name. What is read has sound times."""
    try:
        dataset = read_dataset(path)
        assert all(0 <= m.start <= m.end < np.inf and m.label for item in dataset.items for m in item.marks)
        if dataset.table and "score" in dataset.table:
            dataset.values("score", required=False)
    except DataError as error:
        assert str(error).startswith(str(path))
        return False
    return True


@pytest.mark.parametrize("name", WELL_FORMED)
def test_a_mangled_table_is_read_or_refused_by_name(name, tmp_path):
    outcomes = set()
    for text in mangled_text(WELL_FORMED[name], 300):
        (tmp_path / name).write_bytes(text.encode())
        outcomes.add(is_read(tmp_path / name))
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(10))
def test_dealing_gives_each_part_its_share_of_each_class(seed):
    rng = np.random.default_rng(seed)
    members = [(f"g{rng.integers(150)}", [f"c{rng.integers(4)}"]) for _ in range(600)]
    members += [("rare1", ["rare"]), ("rare2", ["rare"])]
    parts = deal(members, {"train": 0.8, "test": 0.2}, rng)
    assert {parts["rare1"], parts["rare2"]} == {"train", "test"}
    for label in ("c0", "c1", "c2", "c3"):
        share = np.mean([parts[group] == "test" for group, own in members if own == [label]])
        assert share == pytest.approx(0.2, abs=0.06)
