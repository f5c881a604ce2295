"""What training keeps between runs, as users meet it."""

import os
import shutil
import subprocess
import sys

import pytest

from kinegrove import train
from kinegrove.export.run_folder import FILE
from kinegrove.trainer.data import pictures
from kinegrove.trainer.jobs import cache
from kinegrove.trainer.tasks.action import point_cache, views
from tests.landscapes import write_masks, write_themes
from tests.processes import PARTS, copy_package
from tests.scenes import scene, write_scenes
from tests.small_fits import little_clutter
from tests.videos import write_video
from tests.windows import follow_windows


def spy(monkeypatch, owner, name):
    """The first argument of each call."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda first, *rest, **more: calls.append(first) or real(first, *rest, **more))
    return calls


def checkpoint(run):
    return (run / FILE).read_bytes()


def test_only_new_and_changed_clips_are_decoded_for_their_features(cli, tmp_path, empty_cache, monkeypatch):
    little_clutter(monkeypatch)
    data = write_scenes(tmp_path / "data", ("sweep", "bounce"), 2).parent
    train("action", data, tmp_path / "run")
    data = data.rename(tmp_path / "moved")
    (data / "sweep/0.mp4").rename(data / "sweep/renamed.mp4")
    fresh = {write_video(data / f"bounce/{name}.mp4", scene("bounce", seed=5 + name)) for name in (1, 2)}
    decoded, for_features = spy(monkeypatch, views, "read_frames"), spy(monkeypatch, point_cache, "read_clip")
    assert "3 of 5 clips were in the cache" in cli("train", "action", data, "-o", tmp_path / "run")[2]
    assert {clip.path for clip in for_features} == fresh
    # Held-out events come from a fold's model, which is run on the video itself.
    assert [decoded.count(path) for path in set(data.glob("*/*.mp4")) - fresh] == [1] * 3
    shutil.rmtree(empty_cache)
    assert checkpoint(train("action", data, tmp_path / "cold")) == checkpoint(tmp_path / "run")
    assert "cache" not in cli("train", "action", data, "--preset", "paper", "-o", tmp_path / "run")[2]


@pytest.mark.parametrize(("task", "write"), [("image", write_themes), ("segment", write_masks)])
def test_images_are_decoded_once(tmp_path, empty_cache, monkeypatch, task, write):
    data, decoded = write(tmp_path / "data", count=4), spy(monkeypatch, pictures.Picture, "read")
    assert checkpoint(train(task, data, tmp_path / "cold")) == checkpoint(train(task, data, tmp_path / "warm"))
    assert len(decoded) == 4


def test_a_damaged_full_or_unwritable_cache_changes_nothing(tmp_path, empty_cache, monkeypatch):
    data = write_scenes(tmp_path / "data", ("sweep", "bounce"), 1)

    def made():
        return checkpoint(train("action", data, tmp_path / "run", preset="paper"))

    expected = made()
    for number, path in enumerate(sorted(empty_cache.iterdir())):
        whole = path.read_bytes()
        path.write_bytes([b"", whole[:-5], whole[:5] + bytes([whole[5] ^ 1]) + whole[6:]][number % 3])
    assert made() == expected
    shutil.rmtree(empty_cache)
    monkeypatch.setattr(cache, "LEAST_FREE", 1 << 62)
    assert (made(), list(empty_cache.iterdir())) == (expected, [])
    monkeypatch.setenv("KINEGROVE_CACHE", str(data))  # A file, so no folder can be made in it.
    assert made() == expected


def test_what_was_used_longest_ago_is_pruned(empty_cache, monkeypatch):
    entries = [cache.Entry(number) for number in range(3)]
    for entry in entries:
        entry.value(lambda: bytes(1000))
    for path in empty_cache.iterdir():
        os.utime(path, (1, 1))
    assert [entries[number].value(bytes)[1] for number in (0, 2)] == [True, True]
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    cache.prune_cache()
    assert [entry.value(bytes)[1] for entry in entries] == [True, False, True]


def test_pruning_leaves_the_users_own_files(empty_cache, monkeypatch):
    cache.Entry().value(bytes)
    (empty_cache / "notes.txt").write_text("mine")
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    cache.prune_cache()
    assert [path.name for path in empty_cache.iterdir()] == ["notes.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_entry_is_kept_under_windows_rules(empty_cache, monkeypatch):
    follow_windows(monkeypatch)
    assert [cache.Entry().value(bytes)[1] for _ in range(2)] == [False, True]
    assert len(list(empty_cache.iterdir())) == 1


def test_the_digest_follows_every_package_and_any_library(tmp_path):
    copy_package(tmp_path)
    changes = [f"kinegrove/{package}/new/module.py" for package in PARTS]
    changes += ["kinegrove/firmware_runner/video/decoder.py", "plug_in-1.dist-info/METADATA"]
    script = """if True:
        import pathlib, sys
        from kinegrove.trainer.jobs import cache
        for name in ["notes.txt", *sys.argv[1:]]:
            pathlib.Path(name).parent.mkdir(exist_ok=True)
            pathlib.Path(name).write_text(f"Name: plug-in\\nVersion: 1\\n\\n{name}")
            for each in vars(cache).values():
                getattr(each, "cache_clear", int)()
            print(cache.code_digest())
    """
    digests = subprocess.check_output([sys.executable, "-c", script, *changes], cwd=tmp_path).split()
    assert len(set(digests)) == len(changes) + 1
