"""What is in the folder after crowds, kills, full disks and too many clips."""

import errno
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

from kinegrove.firmware_runner.sinks.clips import folder as clip_folder
from kinegrove.firmware_runner.sinks.clips import sink, writer
from kinegrove.firmware_runner.sinks.clips.budget import Budget
from kinegrove.firmware_runner.sinks.clips.folder import NAME, TOOL, Folder
from kinegrove.firmware_runner.sinks.preview.shelf import Shelf
from kinegrove.firmware_runner.video.reading import read_and_report
from tests.camera_frames import numbered
from tests.firmware_runner.sinks.clips.scripts import Run, waves
from tests.firmware_runner.sinks.clips.test_record import EVENT
from tests.videos import write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("source") / "a.mp4", numbered(200), 5, options={"g": "5"})


def whole(folder):
    """The names of the clips, after checking that each has its three files and that nothing else is there."""
    names = sorted(path.stem for path in folder.glob("*.json"))
    assert {path.name for path in folder.iterdir()} == {
        f"{it}.{kind}" for it in names for kind in ("mp4", "jpg", "json")
    }
    return names


def refuse(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("links", [True, False])
def test_twelve_at_once_share_a_video_where_the_disk_has_links(tmp_path, video, monkeypatch, links):
    if not links:
        monkeypatch.setattr(os, "link", refuse(errno.EPERM))
    run = Run(tmp_path).play(video, waves(*[(50 + n // 2, 60 + n) for n in range(12)]))
    names = whole(tmp_path)
    assert names == [line["clip"] for line in run.lines if line["state"] == "start"] and all(map(NAME.fullmatch, names))
    assert len({path.stat().st_ino for path in tmp_path.glob("*.mp4")}) == (1 if links else 12)
    assert [record.tracker_id for record in run.records()] == list(range(1, 13))
    assert 81 <= run.shown(run.records()[-1])[-1] <= 84


def test_a_stream_of_people_is_written_a_few_times_and_past_the_cap_lines_name_no_clip(tmp_path, video, monkeypatch):
    monkeypatch.setattr(sink, "MOST_CLIPS", 10)
    monkeypatch.setattr(sink, "MOST_TAKES", 2)
    run = Run(tmp_path).play(video, waves(*[(30 + 11 * n, 190) for n in range(12)]))
    assert [line.get("clip") for line in run.lines] == [*whole(tmp_path), None, None] * 2
    assert len({path.stat().st_ino for path in tmp_path.glob("*.mp4")}) == 2
    assert all(record.start >= 5 and record.seconds - record.start > 11 for record in run.records())


def test_a_camera_never_waits_for_the_disk_and_a_recording_loses_nothing(tmp_path, video, monkeypatch, capfd):
    spans, disk, claim = [(n, n + 2) for n in range(10, 190, 15)], threading.Event(), Folder.claim
    monkeypatch.setattr(writer, "LIVE_BACKLOG", 50_000)
    monkeypatch.setattr(writer, "RECORDING_BACKLOG", 1)
    Run(tmp_path / "recording").play(video, waves(*spans))
    assert len(whole(tmp_path / "recording")) == len(spans) and not capfd.readouterr().err
    monkeypatch.setattr(Folder, "claim", lambda folder: disk.wait(30) and claim(folder))
    with Run(tmp_path / "live", live=True) as run:
        for frame in read_and_report(str(video), grey=True, actions=False, reel=run.reel):
            run.write(frame, waves(*spans))
        assert not list(run.folder.glob("*.mp4")) and run.sink._writer._backlog < 100_000
        disk.set()
    assert len(whole(run.folder)) < len(spans) and "the disk is too slow" in capfd.readouterr().err


@pytest.mark.parametrize("stalls", [False, True])
def test_memory_is_given_back_once_after_the_disk_has_stalled(tmp_path, video, monkeypatch, stalls):
    clock, trimmed, claim = [0], [], Folder.claim
    monkeypatch.setattr(writer, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(writer, "trim_heap", lambda: trimmed.append(1))
    monkeypatch.setattr(Folder, "claim", lambda folder: clock.append(stalls * writer.STALL) or claim(folder))
    Run(tmp_path).play(video, waves((10, 12)))
    assert len(trimmed) == stalls


@pytest.mark.parametrize("step", ["video", "picture", "rename"])
def test_a_full_disk_costs_only_the_clip_in_hand(tmp_path, video, monkeypatch, capfd, step):
    owner, method, real = (os, "rename", os.rename) if step == "rename" else (clip_folder, "open", open)
    suffix, seen = {"video": "mp4", "picture": "jpg", "rename": "json"}[step], []

    def sometimes(path, *given):
        if path.endswith(f".{suffix}.part") and given[0] != "r+b" and seen.append(path) is None and len(seen) == 2:
            return real("/dev/full", "wb", buffering=0) if step == "video" else refuse(errno.ENOSPC)()
        return real(path, *given)

    monkeypatch.setattr(owner, method, sometimes, raising=False)
    run = Run(tmp_path).play(video, waves((30, 35), (90, 95), (150, 155)))
    assert whole(tmp_path) == [run.lines[0]["clip"], run.lines[4]["clip"]] and all(map(run.shown, run.records()))
    lost, again = capfd.readouterr().err.splitlines()
    assert "No space left on device" in lost and "saved again" in again


def add(folder, kind="event", size=10_000):
    name = folder.new_name(kind)
    Path(folder.part(name, "mp4")).write_bytes(TOOL.encode().ljust(size))
    folder.publish(name, folder.part(name, "mp4"), b"\xff\xd8\xff\xe0\0\2", EVENT)
    return name


def test_what_a_kill_left_is_cleared_but_not_what_a_running_runner_writes(tmp_path, video):
    dead, alive = Folder(tmp_path), Folder(tmp_path)
    alive.claim()
    finished, torn, busy = add(dead), add(dead), Path(alive.part(alive.new_name("visit"), "mp4"))
    Path(dead.file(torn, "json")).rename(dead.part(torn, "json"))
    theirs = [tmp_path / name for name in (".notes.part", "a.mp4", f"{dead.new_name('event')}.mp4", ".a.lock")]
    for path in busy, *theirs, Path(dead.part(dead.new_name("event"), "mp4")), dead._claim_of(dead._run):
        path.write_text("x")
    first, second = (Run(tmp_path).play(video, waves((30, 35))).lines[0]["clip"] for _ in range(2))
    for path in busy, *theirs:
        path.unlink()
    alive.release()
    assert whole(tmp_path) == [finished, first, second]


def trimmed(folder, limit):
    Budget(folder, limit).trim()
    return sorted(folder.names())


def test_the_oldest_go_first_and_near_misses_keep_to_a_quarter(tmp_path):
    folder = Folder(tmp_path)
    names = [add(folder, kind) for kind in ["event"] * 6 + ["near_miss"] * 4]
    assert trimmed(folder, 110_000) == names
    assert trimmed(folder, 88_000) == names[:6] + names[8:]
    assert trimmed(folder, 45_000) == whole(tmp_path) == names[3:6] + names[9:]


def test_a_shared_video_counts_once_and_until_its_last_clip_goes(tmp_path, video):
    Run(tmp_path).play(video, waves(*[(50, 60)] * 3, (150, 160)))
    names, used = whole(tmp_path), sum({it.stat().st_ino: it.stat().st_size for it in tmp_path.iterdir()}.values())
    assert trimmed(Folder(tmp_path), used) == names
    assert trimmed(Folder(tmp_path), used - 1) == names[1:]
    assert trimmed(Folder(tmp_path), sum(it.stat().st_size for it in tmp_path.glob(f"{names[3]}.*"))) == names[3:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_labelled_clips_stay_also_if_they_were_labelled_meanwhile(tmp_path, encoding, capfd):
    folder = Folder(tmp_path)
    names, budget = [add(folder) for _ in range(4)], Budget(folder, 33_000)
    budget.trim()
    rows = f'clip;label\r\n"{names[1].upper()}";é\r\nC:\\clips\\{names[2]}.mp4;x'
    (tmp_path / "labels.csv").write_text(rows, encoding)
    budget.trim([new := add(folder)])
    assert sorted(folder.names()) == [*names[1:3], new] and not capfd.readouterr().err
    (tmp_path / "labels.csv").write_text(f"{rows}\n{new}", encoding)
    budget.trim([newer := add(folder)])
    budget.trim([newest := add(folder)])
    assert sorted(folder.names()) == [*names[1:3], new, newest] and newer < newest
    assert capfd.readouterr().err.count("labelled clips fill --keep-mb") == 1


@pytest.mark.parametrize(
    "spoil",
    [Path.mkdir, Path.touch, lambda path: path.symlink_to("gone"), lambda path: path.write_bytes(b"PK\3\4...")],
)
def test_nothing_is_deleted_while_the_labels_cannot_be_read(tmp_path, spoil, capfd):
    folder = Folder(tmp_path)
    names, budget = [add(folder) for _ in range(4)], Budget(folder, 15_000)
    spoil(labels := tmp_path / "labels.csv")
    budget.trim()
    assert sorted(folder.names()) == names and "labels.csv cannot be read" in capfd.readouterr().err
    with pytest.raises(OSError, match="2 times --keep-mb"):
        budget.check()
    labels.rename(tmp_path / "other")
    budget.check()
    assert sorted(folder.names()) == names[3:]


def test_no_file_of_the_user_s_is_deleted(tmp_path):
    folder = Folder(tmp_path)
    names = [add(folder) for _ in range(5)]
    for name, kind in zip(names, ("mp4", "jpg", "json"), strict=False):
        Path(folder.file(name, kind)).write_text("the user's own")
    for kind in "mp4", "jpg", "json":
        shutil.copy(folder.file(names[3], kind), tmp_path / f"{names[3]} (copy).{kind}")
    Path(folder.file(names[4], "txt")).touch()
    before = set(tmp_path.iterdir())
    trimmed(folder, 1)
    assert before - set(tmp_path.iterdir()) == {
        Path(folder.file(it, kind)) for it in names[3:] for kind in ("mp4", "jpg", "json")
    }


def test_no_name_of_a_clip_is_interned_since_python_may_keep_those_for_good(tmp_path, video, monkeypatch):
    interned, intern = [], sys.intern
    monkeypatch.setattr(sys, "intern", lambda text: interned.append(text) or intern(text))
    Run(tmp_path).play(video, waves((30, 35), (90, 95)))
    shelf = Shelf(tmp_path, 9)
    assert [shelf.file(f"{name}.jpg")[0] for name in shelf.latest()] == ["image/jpeg"] * 2
    assert trimmed(Folder(tmp_path), 1) == []
    assert not list(filter(NAME.search, interned))
