"""Models of stills do not flatter themselves, and do not answer what they cannot know."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinegrove import Pipeline, export_bundle, train
from kinegrove.trainer.data.coco.checks import check_pictures
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.learn.mirroring import choose_mirrored
from kinegrove.trainer.tasks.detect.mirroring import mirror_trial
from kinegrove.trainer.tasks.pose.people import find_people
from kinegrove.trainer.tasks.pose.recipe import load_recipe
from kinegrove.trainer.tasks.pose.views import make_views
from tests.brokers import Broker
from tests.landscapes import surface, write_masks
from tests.people import write_people
from tests.photos import write_photos
from tests.rooms import door, frame, hatched, room, save
from tests.videos import write_video


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    rng, folder = np.random.default_rng(1), tmp_path_factory.mktemp("doors")
    data = save(folder / "data", {name: [door(name == "open", rng) for _ in range(6)] for name in ("open", "shut")})
    return export_bundle(train("image", data, folder / "run"), folder / "model.kgb")


def test_frames_of_one_video_are_never_held_out_from_each_other(cli, tmp_path, rng):
    """The labels of the rooms mean nothing, so only a leak can score well."""
    images = {
        name: [frame(room(seed), rng) for seed in range(first, 24, 2) for _ in range(3)]
        for first, name in enumerate("ab")
    }
    error = cli("train", "image", save(tmp_path / "data", images), "-o", tmp_path / "run")[2]
    assert "That leaves 24 group(s)" in error
    assert float(re.search(r"top-1 ([\d.]+)%", error)[1]) < 80


@pytest.mark.parametrize("rooms", [(0, 0), (0, 1)])
def test_no_score_is_given_if_each_class_is_one_video(cli, tmp_path, rng, rooms):
    images = {name: [frame(room(seed), rng) for _ in range(4)] for name, seed in zip("ab", rooms, strict=True)}
    code, _, error = cli("train", "image", save(tmp_path / "data", images), "-o", tmp_path / "run")
    assert (code, "accuracy is not known" in error, "top-1" in error) == (0, True, False)


def test_near_copies_of_people_share_a_fold(tmp_path, rng):
    path = write_people(tmp_path, range(12))
    for number in range(6, 12):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame(cv2.imread(str(tmp_path / f"{number // 2 - 3}.png")), rng))
    with start_workers(1) as workers:
        data, _ = check_pictures(read_coco([path], None, "keypoints"), None, [], workers)
        people = find_people(data.pictures)
        views = make_views(people, load_recipe("default", None), rng, workers)
    groups = [each.picture.group for each in people]
    assert [groups.count(each) for each in groups] == [3] * 3 + [1] * 3 + [3] * 6
    folds = {(view.group, view.fold) for view in views}
    assert (len(folds), {fold for _, fold in folds}) == (6, {0, 1})


@pytest.mark.parametrize(
    ("task", "model", "data", "write"),
    [("detector", "detector", "photos", write_photos), ("pose", "pose_bundle", "people", write_people)],
)
def test_eval_scores_training_photos_apart(cli, request, tmp_path, task, model, data, write):
    model, mixed = request.getfixturevalue(model), write(tmp_path / "mixed", [0, 1, 100, 101, 102])
    new = json.loads(cli("eval", model, write(tmp_path / "new", [100, 101, 102]), "--json")[1])
    summary = json.loads(cli("eval", model, mixed, "--json")[1])
    assert (summary.pop("training")["images"], summary, new["held_out"]) == (2, new, True)
    assert "This is no test" in cli("eval", model, request.getfixturevalue(data))[1]


def test_eval_knows_training_images_under_another_name(cli, doors, tmp_path):
    data = save(tmp_path / "data", {"open": [np.zeros((9, 9), np.uint8)], "shut": []})
    cv2.imwrite(str(data / "shut/again.bmp"), cv2.imread(str(doors.parent / "data/shut/0.png")))
    _, out, _ = cli("eval", doors, data, "--report", tmp_path / "report.html")
    assert re.search(r"(?s)learned from 1 of the images.*Top-1: 0\.0%.*no test:.*Top-1: 100\.0%", out)
    assert "learned from 1 of the images" in (tmp_path / "report.html").read_text()
    summary = json.loads(cli("eval", doors, data, "--json")[1])
    assert (summary["unknown_share"], summary["confusion"]["columns"]) == (1, ["open", "shut", "unknown"])


def test_eval_knows_training_images_that_were_saved_again(cli, stills_bundle, tmp_path):
    image = cv2.imread(str(stills_bundle.parent / "themes/sky/0.png"))
    data = save(tmp_path / "data", {"sky": [cv2.resize(image, (256, 192))], "brick": [room(0)]})
    assert json.loads(cli("eval", stills_bundle, data, "--json")[1])["training"]["images"] == 1


def test_new_pictures_from_the_training_camera_are_tested_with_a_caution(cli, doors, tmp_path, rng):
    data = save(tmp_path / "data", {name: [door(name == "open", rng)] for name in ("open", "shut")})
    summary = json.loads(cli("eval", doors, data, "--json")[1])
    assert (summary["images"], summary["held_out"], summary["near_copies"]) == (2, True, 2)
    assert "holds only for that scene" in cli("eval", doors, data)[1]


def test_named_days_of_one_camera_are_held_out_from_each_other(cli, tmp_path, rng):
    data = save(tmp_path / "data", {name: [door(name == "open", rng) for _ in range(6)] for name in ("open", "shut")})
    rows = [f"{name}/{number}.png,{name},day{number // 2}" for name in ("open", "shut") for number in range(6)]
    (data / "days.csv").write_text("\n".join(["path,label,group", *rows]))
    assert "On held-out images: top-1 100.0%" in cli("train", "image", data / "days.csv", "-o", tmp_path / "run")[2]


def test_frames_of_a_panning_camera_are_one_group(cli, tmp_path):
    halls = {name: room(seed, (96, 160)) for seed, name in enumerate("ab")}
    images = {name: [hall[:, x : x + 128] for x in range(0, 33, 5)] for name, hall in halls.items()}
    assert "That leaves 2 group(s)" in cli("train", "image", save(tmp_path / "data", images), "-o", tmp_path / "run")[2]


def test_eval_scores_training_masks_apart(cli, stills_bundle, tmp_path):
    data = write_masks(tmp_path / "data", seed=1, count=3)
    for part in ("images", "masks"):
        shutil.copy(stills_bundle.parent / "masks" / part / "0.png", data / part / "old.png")
    summary = json.loads(cli("eval", stills_bundle, data, "--json")[1])
    assert (summary["images"], summary["training"]["images"]) == (3, 1)


def test_a_bundle_of_format_1_cannot_tell_what_it_learned_from(cli, tmp_path):
    model, data = Path(__file__).parents[1] / "fixtures/format-1/segment.kgb", write_masks(tmp_path, count=2)
    assert json.loads(cli("eval", model, data, "--json")[1])["held_out"] is None
    assert "does not record what it learned from" in cli("eval", model, data)[1]


def test_a_black_or_foreign_picture_is_unknown_and_other_light_is_not(doors, rng):
    classify = Pipeline(doors).classify
    blank = np.zeros((96, 128, 3), np.uint8)
    for image in (
        blank,
        blank + 255,
        frame(blank + 8, rng),
        door(False, rng, 0.05),
        surface(rng, "brick"),
        frame(rng.uniform(0, 255, blank.shape), rng),
    ):
        assert (classify(image).label, classify(image).scores) == ("unknown", {"open": 0.5, "shut": 0.5})
    assert [classify(door(state, rng, light)).label for state in (0, 1) for light in (0.9, 1.1)] == ["shut"] * 2 + [
        "open"
    ] * 2


def test_a_dark_picture_has_its_label_if_that_was_taught(tmp_path, rng):
    images = {name: [door(False, rng, light) for _ in range(4)] for name, light in (("day", 1), ("night", 0.02))}
    model = export_bundle(train("image", save(tmp_path / "data", images), tmp_path / "run"), tmp_path / "m.kgb")
    assert Pipeline(model).classify(door(False, rng, 0.02)).label == "night"


def test_mqtt_reports_no_class_at_night(cli, doors, tmp_path, rng):
    video = write_video(tmp_path / "dusk.mkv", [door(False, rng)] * 3 + [door(False, rng, 0.01)] * 9, rate=5)
    with Broker(tmp_path / "broker") as broker:
        subscriber = broker.subscribe()
        assert cli("run", video, "--model", doors, "--live", "--mqtt", broker.url, "--name", "door")[0] == 0
        subscriber.catch_up()
        states = list(map(json.loads, subscriber.payloads("kinegrove/door/state")))
    assert {state["label"] for state in states} == {"shut", None}
    assert [state["label"] for state in states if state["camera"]][-1] is None


def test_an_image_class_cannot_be_called_unknown(cli, tmp_path):
    code, _, error = cli(
        "train", "image", save(tmp_path / "data", {"Unknown": [room(0)], "b": [room(1)]}), "-o", tmp_path / "run"
    )
    assert (code, "'Unknown' is reserved" in error) == (2, True)


def test_images_that_differ_by_direction_are_not_mirrored(cli, tmp_path, rng):
    ways = {"rising": 1, "falling": -1, "level": 0}
    seen, new = ({name: [hatched(way, rng) for _ in range(10)] for name, way in ways.items()} for _ in range(2))
    error = cli("train", "image", save(tmp_path / "seen", seen), "-o", tmp_path / "run")[2]
    assert "Not mirroring 'falling', 'rising'" in error
    assert json.loads(cli("eval", tmp_path / "run", save(tmp_path / "new", new), "--json")[1])["top1"] == 1


def test_segments_that_differ_by_direction_are_not_mirrored(cli, tmp_path, rng):
    masks = [np.repeat([[number % 2, 2]], 64, axis=1).repeat(96, axis=0).astype(np.uint8) for number in range(12)]
    images = [np.where(mask[..., None] == 2, hatched(0, rng), hatched(1 - 2 * int(mask[0, 0]), rng)) for mask in masks]
    data = save(tmp_path / "data", {"images": images, "masks": masks})
    (data / "classes.txt").write_text("rising\nfalling\nlevel")
    assert "Not mirroring 'rising', 'falling'" in cli("train", "segment", data, "-o", tmp_path / "run")[2]
    segment = Pipeline(export_bundle(tmp_path / "run", tmp_path / "m.kgb")).segment
    assert min(segment(hatched(1, rng)).shares["rising"], segment(hatched(-1, rng)).shares["falling"]) > 0.8


def test_objects_that_differ_by_direction_are_not_mirrored(tmp_path, rng, photos):
    save(tmp_path, {"": [hatched(number % 3 - 1, rng) for number in range(30)]})
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(30)],
        "annotations": [{"id": n, "image_id": n, "category_id": n % 3, "bbox": [20, 20, 50, 50]} for n in range(30)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(("falling", "level", "rising"))],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    with start_workers(1) as workers:
        for path, wanted in ((tmp_path / "coco.json", [False, True, False]), (photos, [True, True])):
            data = read_coco([path])
            trial = mirror_trial(data, 0, workers)
            assert choose_mirrored(None, data.classes, lambda: trial, 0, print).tolist() == wanted  # noqa: B023


def test_split_folders_are_no_classes(cli, tmp_path, rng):
    for split, count in (("Train", 4), ("valid", 1), ("test", 2)):
        save(
            tmp_path / "data" / split,
            {name: [hatched(way, rng) for _ in range(count)] for name, way in (("a", 0), ("b", 1))},
        )
    assert "and not test/, valid/" in cli("train", "image", tmp_path / "data", "-o", tmp_path / "run")[2]
    summary = json.loads(cli("eval", tmp_path / "run", tmp_path / "data", "--json")[1])
    assert (summary["images"], summary["confusion"]["rows"], "training" in summary) == (4, ["a", "b"], False)
