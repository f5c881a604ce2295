import json
import os
import shlex
import shutil
import time

from kinegrove import read_frames
from kinegrove._cli import demo

# Who is where, from the left: each action, its seconds, the columns between which it starts, and its zones at each end.
SCRIPT = [
    ("squat", (0.6, 8.0), (40, 100), [], []),
    ("jump", (2.4, 7.6), (200, 260), [], []),
    ("walk", (4.6, 7.4), (366, 500), [], []),
    ("walk", (0.6, 3.8), (504, 620), [], ["door"]),
    ("wave", (3.8, 8.0), (660, 740), ["door"], ["door"]),
]


def events_of(text):
    """Each start with its end, from the left of the picture."""
    lines = [line for line in map(json.loads, text.splitlines()) if line["type"] == "event"]
    lines.sort(key=lambda line: line["tracker_id"])
    return sorted(zip(lines[::2], lines[1::2], strict=True), key=lambda pair: pair[0]["xyxy"][0])


def check_events(events):
    assert [start["label"] for start, _ in events] == [label for label, *_ in SCRIPT]
    for (start, end), (label, (began, stopped), (left, right), *zones) in zip(events, SCRIPT, strict=True):
        assert (start["state"], end["state"], end["label"]) == ("start", "end", label)
        assert began < start["time"] < began + 3 and stopped < end["time"] < stopped + 2.5
        assert left < (start["xyxy"][0] + start["xyxy"][2]) / 2 < right
        assert [start["zones"], end["zones"]] == zones
    *ids, waver = (start["tracker_id"] for start, _ in events)
    assert (len(set(ids)), waver) == (4, ids[-1])


def test_the_demo_tells_who_does_what_and_where(cli, tmp_path, monkeypatch):
    """Its parts share one training, which is slow."""
    made, folder = tmp_path / "made", tmp_path / "the demo"
    if earlier := os.environ.get("KINEGROVE_DEMO"):  # CI has run it already, as the README says to.
        shutil.copytree(earlier, made)
    else:
        assert cli("demo", "-o", made)[0] == 0
    check_events(events := events_of((made / "results.jsonl").read_text()))
    frames = json.loads((made / "fps.jsonl").read_text().splitlines()[-1])["frames"]
    assert frames == sum(1 for _ in read_frames(made / "annotated.mp4", grey=True)) == 250

    monkeypatch.setattr(demo, "_make", lambda aside: shutil.copytree(made, aside, dirs_exist_ok=True))
    said = cli("demo", "-o", folder)[2].splitlines()
    assert {line.strip() for line in said if " s: #" in line} == {
        f"{start['time']:.1f} to {end['time']:4.1f} s: #{start['tracker_id']} {start['label']}{where}"
        for (start, end), where in zip(events, ["", "", "", " into zone door", " in zone door"], strict=True)
    }
    (again,) = (line.partition(": kinegrove ")[2] for line in said if "again" in line)
    check_events(events_of(cli(*shlex.split(again))[1]))

    (mine := folder / "clips/wave/mine.mp4").write_text("mine")
    for restore in (restore_this_release, restore_the_first_release):
        for name in ("run/checkpoint.msgpack", "model.kgb", "clips/wave/person1.mp4", "results.jsonl", "scene.toml"):
            restore(made, folder)
            (folder / name).write_bytes(changed := (made / name).read_bytes()[:-1])
            os.utime(folder / name, (time.time() + 60,) * 2)
            assert (cli("demo", "-o", folder)[0], (folder / name).read_bytes()) == (2, changed)
        restore(made, folder)
        assert cli("demo", "-o", folder)[0] == 0
    assert mine.read_text() == "mine"


def restore_this_release(made, folder):
    for name in demo.FILES:
        shutil.copy(made / name, folder / name)


def restore_the_first_release(made, folder):
    """0.1.0 left no record or settings, and ran on 550 frames of one person."""
    restore_this_release(made, folder)
    for name in (".kinegrove-demo", "scene.toml"):
        (folder / name).unlink(missing_ok=True)
    (folder / "scene.mp4").replace(folder / "new-person.mp4")
    (folder / "fps.jsonl").write_text('{"type": "fps", "final": true, "frames": 550}\n')
    later = "new-person.mp4", "run/checkpoint.msgpack", "model.kgb", "results.jsonl", "fps.jsonl", "annotated.mp4"
    for seconds, name in enumerate((*demo.CLIPS, "clips/clips.csv", *later)):
        os.utime(folder / name, (1e9 + seconds,) * 2)
