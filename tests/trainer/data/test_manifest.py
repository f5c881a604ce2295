import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data import manifest
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.manifest import parse_seconds, read_manifest
from kinegrove.trainer.problems import refuse

COLUMNS = ("path", "label", "start", "end")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("manifest") / "clips.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        problems = []
        table = read_manifest(path, COLUMNS[:2], COLUMNS[2:], problems)
        refuse(problems)
        return table

    return read


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("path,label,start\na b.mp4,wave,2", 2),
        ("\ufeffpath;label;start\r\na b.mp4;wave;2\r\n", 2),
        ("path\tlabel\tstart\ra b.mp4\twave\t2\r", 2),
        ("sep=;\npath;label;start\na b.mp4;wave;2\n", 3),
        ('Clips; "day one\n,,\n START , Label,PATH\n\n,,\n 2 , "wave" , a b.mp4\n', 6),
        (',path,notes,label,start,notes\n0,a b.mp4,"two\nlines",wave,2,\n', 2),
        ("path,label,start,end\na b.mp4,wave,2\n", 2),
        ("path,label,start\na b.mp4,wave,2,\n", 2),
        ("path,label,start,,\na b.mp4,wave,2,,check this\n", 2),
        ("path,label,start\npath,label,start\na b.mp4,wave,2\n", 3),
        ("\ufeffpath,label,start\r\n\ufeffpath,label,start\r\na b.mp4,wave,2\r\n\x1a", 3),
    ],
)
def test_spellings_of_one_row(read, text, line):
    (row,) = read(text).rows
    assert (row.line, row.cells) == (line, {"path": "a b.mp4", "label": "wave", "start": "2", "end": ""})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,label,start,end\na,b,1,5,2,5\n", "line 2: 6 cells under 4"),
        ("path,label,start,end\na,b,1,5,\n", "line 2: 5 cells under 4"),
        ("path,label,start,end,,\na,b,1,5,2,5\n", "line 2: 6 cells under 4"),
        ("path,label,notes\na,b,\nc,sit, down,\n", "line 3: 4 cells under 3"),
        ("Title\npath,label,Label\na,b,c\n", "line 2: the column 'label' is repeated"),
        ("path,label,Start (s)\na,b,1\n", "line 1: .* Name it 'start'"),
        ("path,label,strat\na,b,1\n", "line 1: .* Name it 'start'"),
        ("path,label,start,Stop time\na,b,1,2\n", "line 1: 'Stop time' may hold times.* add 'end' and"),
        ("path,label,from,to\na,b,0.5,2\n", "line 1: 'from' and 'to' may hold times"),
        ("path;label;Anfang;Ende\na;b;0,5;1:02,5\nc;d;;\n", "'Anfang' and 'Ende' may"),
        ("path,label,t0,t1\na,b,1,2\nc,d,3,the end\n", "'t0' and 't1' may"),
        ("path,label,in,out\na,b,00:00:01:12,00:00:02:00\n", "'in' and 'out' may"),
        ("path,label,開始\na,b,12秒\n", "'開始' may"),
        ("path,label,onset,id\na,b,1500 ms,7\n", ": 'onset' may"),
        ("path,label,when\na,b,1m30s - 1m40s\n", "'when' may"),
        ("path,label,start,duration\na,b,1,2\n", "'duration' may"),
        ("path,label,,notes\na,b,1.5,\n", "column 3 may"),
        ("path,label,s\na,b,1\n", "'s' may"),
        ('path,label,notes\na,b,"x\ny"\nc,d,"open\ne,f,\n', "line 4: .* Close the quote"),
        ("path,class\na,b\n", "no header with the columns path and label"),
        ('"path,label"\n"a,b"\n', "each in a cell of its own"),
        ("", "no header"),
        ("sep=|\npath|label\na|b\n", "no header"),
        ("path,label\n,\n", "no rows"),
        ("path,label\nTür,b".encode("cp1252"), "CSV UTF-8"),
        ("path,label\na,b".encode("utf-16"), "CSV UTF-8"),
        ("path,label\na,b".encode("utf-16-le"), "CSV UTF-8"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=f"clips.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "text",
    [
        "path,label,notes,ID,Duration (s),fps,person_id,Take\na,b,3 people,1,2.5,29.97,4,2\n",
        "path,label,filmed,Datum,empty,format\na,b,2024-01-02,02.01.2024,,1080p\n",
        "path,label,start,end,anything\na,b,,,1.5\n",
    ],
)
def test_columns_that_are_no_range_are_ignored(read, text):
    assert [row.cells for row in read(text).rows] == [{"path": "a", "label": "b", "start": "", "end": ""}]


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="more than 1,000,000 rows"):
        read("path,label\n" + "a,b\n" * 1_000_001)
    monkeypatch.setattr(manifest, "MAX_ROWS", 3)
    assert len(read("Title\npath,label\n" + "a,b\n,\n" * 3).rows) == 3
    monkeypatch.setattr(manifest, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        read("path,label\na,b\n")


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *[(cell, 12.5) for cell in ("12.5", "12,5", "0:12.5", "00:12,500", "1.25E+01", "\uff112\uff0e5")],
        *[(cell, 1234.5) for cell in ("1,234.5", "1.234,5", "1\xa0234,5", "20:34.5")],
        ("1:02:03.5", 3723.5),
        ("90:00", 5400),
        ("1:01.1", 61.1),
        ("1.234", 1.234),
        ("0,234", 0.234),
    ],
)
def test_times(cell, seconds):
    assert parse_seconds(cell, ".") == seconds


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "-1", "1:75", "1:75:00", "0:00:01:12", "1_0", "1.234.5"])
def test_bad_times(cell):
    with pytest.raises(InputError, match=r"is negative|is not a time"):
        parse_seconds(cell, ".")


@pytest.mark.parametrize(
    ("separator", "start", "end", "seconds"),
    [
        (";", "", "1,300", 1.3),
        (",", "0,5", "1,300", 1.3),
        (";", "", "1.300", 1.3),
        (",", "", "1,300", None),
        (",", "1,234.5", "1,300", None),
        (";", "0.5", "1,300", None),
        (";", "0,5", "1.300", None),
    ],
)
def test_the_file_settles_whether_a_mark_is_decimal(read, separator, start, end, seconds):
    table = read(separator.join(COLUMNS) + "\n" + separator.join(["a", "b", f'"{start}"', f'"{end}"']))
    mark = table.decimal_mark(("start", "end"))
    if seconds:
        assert parse_seconds(end, mark) == seconds
    else:
        with pytest.raises(InputError, match="ambiguous"):
            parse_seconds(end, mark)


def test_locate(tmp_path):
    file = tmp_path / "wave" / "Tu\u0308r.mp4"
    file.parent.mkdir()
    file.touch()
    assert locate("wave\\T\xfcr.mp4", tmp_path).samefile(file)
    assert locate(str(file), tmp_path / "elsewhere") == file
    for cell in ("wave", "x" * 5000):
        with pytest.raises(InputError, match="no file"):
            locate(cell, tmp_path)


def test_paths_as_windows_takes_them(tmp_path):
    (tmp_path / "Wave").mkdir()
    (file := tmp_path / "Wave/a.MP4").touch()
    for cell in ("wave\\A.mp4", '"Wave\\a.MP4"', "\u202aWave/a.MP4"):
        assert locate(cell, tmp_path) == file
    with pytest.raises(InputError, match="a path on Windows"):
        locate("C:\\Wave\\a.MP4", tmp_path)
    for name in ("b.mp4", "B.mp4"):
        (tmp_path / "Twins").mkdir(exist_ok=True)
        (tmp_path / "Twins" / name).touch()
    with pytest.raises(InputError, match="no file"):
        locate("Twins/b.MP4", tmp_path)


words = st.text("ab 1ü手,;\t\"'\\\n", max_size=8).map(lambda text: f"x{text}x")


@given(
    rows=st.lists(st.tuples(words, words, st.integers(0, 10**6)), min_size=1, max_size=5),
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    top=st.sampled_from(["", "\ufeff", "sep={}\n", "\ufeffMy clips{}\n\n"]),
    mark=st.sampled_from(".,"),
    clock=st.booleans(),
)
def test_what_a_spreadsheet_writes_is_read_back(read, rows, order, separator, ending, quoting, top, mark, clock):
    lines = [("Path", " LABEL ", "start", "notes")]
    for path, label, hundredths in rows:
        minutes, rest = divmod(hundredths, 6000)
        time = f"{minutes // 60}:{minutes % 60:02}:{rest / 100:05.2f}" if clock else f"{hundredths / 100}"
        lines += [(path, label, time.replace(".", mark), label), ("",) * 4]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([line[index] for index in order] for line in lines)
    table = read(top.format(separator) + text.getvalue())
    found = [row.cells for row in table.rows]
    assert [(c["path"], c["label"], parse_seconds(c["start"], table.decimal_mark(["start"]))) for c in found] == [
        (path, label, hundredths / 100) for path, label, hundredths in rows
    ]


@given(st.text('a1,;:." \n\r\t-', max_size=40))
def test_any_text_is_read_or_refused(read, text):
    try:
        times = [parse_seconds(row.cells["start"], ".") for row in read("start,path,label\n" + text).rows]
    except InputError:
        return
    assert all(time >= 0 for time in times)
