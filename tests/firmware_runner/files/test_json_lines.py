import errno
import json
import logging
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files.json_lines import JsonLinesFile
from tests.windows import follow_windows

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")


def record(number, padding=0):
    return {"type": "event", "time": number, "label": "ü" * padding}


def line(number):
    return json.dumps(record(number)).encode() + b"\n"


def numbers(*paths):
    return [json.loads(text)["time"] for path in paths if path.exists() for text in path.read_bytes().splitlines()]


def append(path, records, limit=10_000):
    file = JsonLinesFile(path, limit)
    file.write(records)
    file.close()


@contextmanager
def room_for(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@given(limit=st.integers(1, 500), runs=st.lists(st.lists(st.integers(0, 60), min_size=1), min_size=1, max_size=5))
def test_rotation_keeps_the_newest_lines_in_order_within_the_bound(tmp_path_factory, limit, runs):
    path, count = tmp_path_factory.mktemp("rotation") / "out.jsonl", 0
    for paddings in runs:
        append(path, [record(count + index, padding) for index, padding in enumerate(paddings)], limit)
        count += len(paddings)
    files = sorted(path.parent.iterdir(), reverse=True)
    assert [file.name for file in files] == ["out.jsonl.3", "out.jsonl.2", "out.jsonl.1", "out.jsonl"][-len(files) :]
    kept, texts = numbers(*files), [file.read_bytes() for file in files]
    assert kept == list(range(count - len(kept) if len(files) == 4 else 0, count))
    assert all(len(text) <= limit or text.count(b"\n") == 1 for text in texts)
    assert all(len(texts[i]) + texts[i + 1].index(b"\n") >= limit for i in range(len(texts) - 1))


@pytest.mark.parametrize("zeros", [0, 5, 600_000])
def test_a_file_cut_at_any_byte_is_mended(tmp_path, zeros):
    path, text = tmp_path / "out.jsonl", line(0) + line(1)
    for cut in range(len(text) + 1):
        path.write_bytes(text[:cut] + bytes(zeros))
        append(path, [record(9)])
        assert numbers(path) == [*range((cut + 1) // len(line(0))), 9]


@pytest.mark.parametrize(
    "text",
    [
        b"my notes\nno end",
        b'{"type": "FeatureCollection"}',
        b'{\n  "images": []\n}',
        b'{"type": "login", "time": 12, "user": "me"}\n',
        b"\x89PNG\n\0\0\0",
        bytes(600_000) + b"a disk image",
    ],
    ids=range(6),
)
def test_a_file_that_is_not_ours_is_never_added_to_or_rotated(tmp_path, capsys, text):
    path, older = tmp_path / "out.jsonl", tmp_path / "out.jsonl.2"
    path.write_bytes(text)
    with pytest.raises(InputError, match="not from `run -o`"):
        append(path, [record(0)])
    path.rename(older)
    append(path, map(record, range(40)), 200)
    assert (older.read_bytes(), numbers(tmp_path / "out.jsonl.1", path)) == (text, list(range(40)))
    assert capsys.readouterr().err.count("grows until") == 1


def append_by_logging(path, records, limit=10_000):
    handler = RotatingFileHandler(path, maxBytes=limit, backupCount=3)
    for each in records:
        handler.emit(logging.makeLogRecord({"msg": json.dumps(each)}))
    handler.close()


@linux
@pytest.mark.parametrize(("write", "loses"), [(append, False), (append_by_logging, True)])
def test_rotation_keeps_lines_that_the_standard_librarys_would_lose(tmp_path, monkeypatch, write, loses):
    torn, path = tmp_path / "torn.jsonl", tmp_path / "out.jsonl"
    torn.write_bytes(line(0)[:20])
    write(torn, [record(1)])
    assert (line(1) not in torn.read_bytes().splitlines(keepends=True)) == loses
    follow_windows(monkeypatch)
    path.touch()
    with path.open("rb"):
        write(path, map(record, range(10)), 200)
    write(path, map(record, range(10, 12)), 200)
    assert (numbers(*sorted(tmp_path.glob("out*"), reverse=True)) != list(range(12))) == loses


def test_a_file_that_is_moved_or_deleted_is_made_anew(tmp_path):
    path, moved = tmp_path / "logs/out.jsonl", tmp_path / "moved"
    file = JsonLinesFile(path, 1000)
    file.write([record(0)])
    path.rename(moved)
    file.write([record(1)])
    assert (numbers(moved), numbers(path)) == ([0], [1])
    shutil.rmtree(path.parent)
    file.write([record(2)])
    file.close()
    assert numbers(path) == [2]


@linux
def test_a_full_disk_ends_a_run_on_a_file_and_leaves_no_half_line(tmp_path):
    file = JsonLinesFile(path := tmp_path / "out.jsonl")
    with room_for(100), pytest.raises(OSError, match=r"out\.jsonl"):
        file.write(map(record, range(5)))
    file.close()
    assert path.read_bytes() == line(0) + line(1)


@linux
def test_a_live_run_outlasts_a_full_disk_and_says_so_once(tmp_path, capsys):
    file = JsonLinesFile(path := tmp_path / "out.jsonl", 1000)
    with room_for(100):
        file.write([record(0), record(1, 50), record(2), record(3), record(4)])
    assert path.read_bytes() == line(0) + line(2)
    file.write([record(5), record(6)])
    file.close()
    assert numbers(path) == [0, 2, 5, 6]
    down, back = capsys.readouterr().err.splitlines()
    assert "File too large" in down
    assert back.endswith("writing again. Lines lost: 3.")


def test_a_live_run_outlasts_a_folder_that_cannot_be_made_again(tmp_path, capsys):
    file = JsonLinesFile(path := tmp_path / "disk/out.jsonl", 1000)
    shutil.rmtree(path.parent)
    path.parent.touch()
    file.write([record(0), record(1)])
    with pytest.raises(InputError, match="Choose another path"):
        JsonLinesFile(path, 1000)
    path.parent.unlink()
    file.write([record(2)])
    file.close()
    assert (numbers(path), file.lost, capsys.readouterr().err.count("\n")) == ([2], 2, 2)


def test_a_live_run_starts_on_a_read_only_disk(tmp_path, monkeypatch, capsys):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        file = JsonLinesFile(path := tmp_path / "out.jsonl", 1000)
        file.write([record(0)])
    file.write([record(1)])
    file.close()
    assert (numbers(path), capsys.readouterr().err.count("Read-only")) == ([1], 1)


@linux
def test_a_device_that_is_always_full_is_reported_at_the_start_and_the_end(capsys):
    append("/dev/full", map(record, range(50)))
    down, end = capsys.readouterr().err.splitlines()
    assert "No space left" in down
    assert end.endswith("lines lost: 50.")


@linux
def test_links_and_pipes_stay_as_they_are(tmp_path):
    link, target, pipe = tmp_path / "link", tmp_path / "target", tmp_path / "pipe"
    target.write_bytes(line(0)[:20])
    link.symlink_to(target)
    append(link, map(record, range(3)), 10)
    assert target.read_bytes() == line(0) + line(1) + line(2)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    file = JsonLinesFile(pipe, 10)
    os.close(reader)
    file.write([record(0)])
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    file.write([record(1), record(2)])
    file.close()
    assert os.read(reader, 1000) == line(1) + line(2)
    os.close(reader)
    assert sorted(tmp_path.iterdir()) == [link, pipe, target]


@linux
@pytest.mark.parametrize("path", [None, "/dev/stdout"])
def test_the_end_of_standard_outputs_reader_ends_a_live_run(path):
    script = f"from {JsonLinesFile.__module__} import *; JsonLinesFile({path!r}, 100).write([{{}}] * 100_000)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3], **pipes) as process:
        assert process.stdout.readline() == b"{}\n"
        process.stdout.close()
        assert b"BrokenPipeError" in process.stderr.read()
