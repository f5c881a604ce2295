import math
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from kinegrove.edge.results import Event
from kinegrove.export.bundle import read_model
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.review.comparison import count_unmarked, distinct, independent_parts, starts_to_score, unseen_by
from kinegrove.trainer.review.model import Model
from kinegrove.trainer.tasks.action.dataset import Clip, load_clips
from kinegrove.trainer.tasks.action.features import extract_features
from kinegrove.trainer.tasks.action.origin import Origin, recall_origin
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from tests.programs import wait_for
from tests.reviews import Client
from tests.scenes import scene
from tests.videos import write_video


def parts(*clips):
    """Each is a video, where it lies in its source, and a range of it."""
    cuts = {Path(name): (source, at, at + 9) for name, source, at, _ in clips}
    read = [SimpleNamespace(clip=Clip(Path(name), "wave", name, *span)) for name, _, _, span in clips]
    numbers, whole = independent_parts(read, cuts.__getitem__)
    return numbers.tolist(), whole


def test_clips_that_show_the_same_time_are_never_on_both_sides():
    near = ("a", "yard", 100, (4, 6)), ("b", "yard", 101, (4, 6)), ("c", "yard", 108, (4, 6))
    assert parts(*near, ("d", "yard", 130, (4, 6)), ("e", "hall", 100, (4, 6))) == ([0, 0, 0, 1, 2], True)
    assert parts(*near) == ([0, 0, 1], False)
    assert parts(("a", "a", 0, (0, math.inf)), ("a", "a", 0, (4, 6))) == ([0, 0], False)


def test_a_copy_of_what_the_old_model_learned_does_not_test_it(bundle, clips, tmp_path):
    copy = write_video(tmp_path / "copy.mkv", scene("sweep", seed=0))
    fresh = write_video(tmp_path / "fresh.mp4", scene("slant", seed=77))
    with start_workers(1) as workers:
        read = extract_features([Clip(path, "sweep", path.name) for path in (copy, fresh)], DEFAULT, 0, workers).clips
    assert [each.clip.path for each in unseen_by(Model(read_model(bundle), "").action, read, [])] == [fresh]


def test_a_model_finds_its_data_and_its_recipe_again_though_the_bundle_names_no_path(bundle, clips):
    model = Model(read_model(bundle), "")
    # Another test may have trained the very same model from a copy.
    found, given = recall_origin(model.content["tasks"]["action"]).clips(), load_clips([clips])
    assert sorted((c.label, c.path.read_bytes()) for c in found) == sorted(
        (c.label, c.path.read_bytes()) for c in given
    )
    assert model.recipe() == (DEFAULT, 0)
    assert clips.parent.name.encode() not in bundle.read_bytes()


@pytest.mark.usefixtures("empty_cache")
def test_training_without_labels_or_without_the_original_data_says_what_to_do(bundle, clips, tmp_path):
    (tmp_path / "given").mkdir()
    shutil.copy(clips.parent / "sweep/0.mp4", tmp_path / "given")
    page = Client(tmp_path / "given", model=bundle)
    assert "No action is labelled yet" in page.train()["error"]
    page.add("0.mp4", 0, 1, "sweep")
    error = page.train()["error"]
    assert "forget 'bounce', 'slant'" in error
    assert "--data" in error
    assert page.post("/export", json={"model": "any"}).status_code == 400


def test_an_event_is_unmarked_once_however_many_clips_show_it_and_not_if_another_clip_marks_it():
    cuts = {Path("a"): ("yard", 100, 115), Path("b"): ("yard", 104, 119), Path("c"): ("yard", 105, 120)}
    marked = [Clip(Path("a"), "wave", "", 5, 7, xyxy=(0, 0, 50, 50))]
    left, right = (0, 0, 40, 40), (60, 0, 90, 40)
    events = [
        (Path(name), Event(time, "wave", "start", 1, box))
        for name, time, box in (("b", 2, left), ("b", 2, right), ("c", 1.2, right))
    ]
    assert count_unmarked(events, marked, cuts.__getitem__) == 1


@pytest.mark.parametrize(
    ("label", "start", "end", "left", "scored"),
    [
        ("wave", 8, 12, 0, 10),
        ("wave", 11, 12, 0, 11),
        ("wave", 8, 9, 0, 8),  # It was over.
        ("bow", 8, 12, 0, 8),
        ("wave", 8, 12, 60, 8),  # Someone else.
        ("wave", 3, 12, 0, 3),  # A false alarm stays one.
    ],
)
def test_an_event_that_comes_sooner_than_the_marked_one_finds_it(label, start, end, left, scored):
    ranges = ("background", 2, 4), ("wave", 10, 14)
    marked = [Clip(Path("a"), name, "", *times, xyxy=(0, 0, 50, 50), spot_check=True) for name, *times in ranges]
    events = [
        Event(time, label, state, 1, (left, 0, left + 40, 40)) for time, state in ((start, "start"), (end, "end"))
    ]
    assert [event.time for event in starts_to_score(events, marked)] == [scored]


def test_a_false_alarm_counts_once_however_many_clips_show_it():
    cuts = {Path("a"): ("yard", 100, 115), Path("b"): ("yard", 104, 119)}
    first, again, neighbour, later = (
        {"kind": "false", "label": "wave", "path": name, "time": time, "xyxy": [left, 0, left + 40, 40]}
        for name, time, left in (("a", 6, 0), ("b", 2.2, 5), ("b", 2.2, 60), ("b", 9, 0))
    )
    assert list(distinct([first, again, neighbour, later], cuts.__getitem__)) == [first, neighbour, later]


def test_training_can_be_stopped(clips, tmp_path):
    shutil.copy(clips.parent / "sweep/0.mp4", tmp_path)
    page = Client(tmp_path, origin=Origin((clips,)))
    page.add("0.mp4", 0, 1, "sweep")
    page.post("/training", json={})
    page.post("/training/stop", json={})
    assert "Stopped" in wait_for(lambda: page.get("/training").json["error"])
