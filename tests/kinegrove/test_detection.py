"""A detector from training to results, as users reach it."""

import json
import shutil
import tracemalloc

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from kinegrove import InputError, Pipeline, export_bundle, read_frames, train
from kinegrove.trainer.data.boxes.geometry import overlaps
from tests.memory import array_bytes, watch_readers
from tests.photos import clutter, draw, photo, write_photos
from tests.small_fits import narrow_trees
from tests.videos import write_video


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("unseen"), range(100, 108))


@pytest.fixture
def one_photo(tmp_path):
    """The least that can be trained on: one object."""
    path = write_photos(tmp_path / "one", [0], masks=True)
    content = json.loads(path.read_text())
    path.write_text(json.dumps({**content, "annotations": content["annotations"][:1]}))
    return path


def test_the_bundle_says_which_model_made_its_labels(one_photo, tmp_path, cli):
    made_by = {"teacher": "some/network", "sure": 0.9}
    one_photo.write_text(json.dumps(json.loads(one_photo.read_text()) | {"info": {"model_labelled": made_by}}))
    (settings := tmp_path / "settings.toml").write_text("masks = false\nfixed_camera = true")
    bundle = export_bundle(train("detector", one_photo, tmp_path / "run", config=settings), tmp_path / "model.kgb")
    provenance = json.loads(cli("inspect", bundle, "--json")[1])["provenance"]["detector"]
    assert (provenance["model_labelled"], provenance["fixed_camera"]) == ([made_by], True)


def assert_found(result, boxes):
    assert sorted(result.labels) == sorted(boxes)
    truth = np.array([boxes[label] for label in result.labels], float)
    assert overlaps(result.xyxy, np.hstack([truth[:, :2], truth[:, :2] + truth[:, 2:]])).diagonal().min() > 0.7


@pytest.mark.parametrize("grey", [False, True])
def test_two_classes_are_found_in_colour_and_in_grey(detector, grey):
    pipeline = Pipeline(detector)
    for seed in range(200, 204):
        image, boxes = photo(seed)
        assert_found(pipeline.detect(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image), boxes)
    assert pipeline.detect(clutter(np.random.default_rng(1))).to_dict() == {
        "type": "detections",
        "time": 0.0,
        "detections": [],
    }


def test_the_smallest_height_and_the_threshold_are_options(detector):
    image = clutter(np.random.default_rng(2))
    box = draw(image, "cart", 100, 100, 52)
    assert not Pipeline(detector).detect(image).labels
    assert_found(Pipeline(detector, min_height=48).detect(image), {"cart": box})
    assert not Pipeline(detector, min_height=48, threshold=1).detect(image).labels


@pytest.mark.parametrize("options", [{"min_height": 3}, {"min_height": "96"}, {"threshold": 50}, {"threshold": np.nan}])
def test_a_bad_option_is_refused(detector, options):
    with pytest.raises(InputError, match="Give a number from"):
        Pipeline(detector, **options)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900, 3), (900, 1), (95, 95, 1), (97, 41, 3), (3000, 130)])
def test_odd_shapes_are_accepted(detector, shape):
    assert not Pipeline(detector).detect(np.full(shape, 90, np.uint8)).labels


def test_predict_and_eval_agree_with_pycocotools(cli, detector, unseen, tmp_path):
    assert cli("predict", unseen, "--task", "detector", "--model", detector, "-o", tmp_path / "found.json")[0] == 0
    truth = COCO(unseen)
    truth.dataset["info"] = {}
    reference = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    summary = json.loads(cli("eval", detector, unseen, "--json")[1])
    assert [summary["ap"], summary["ap50"]] == pytest.approx(reference.stats[:2], abs=0.002)
    assert summary["ap50"] > 0.95
    assert "AP50" in cli("eval", detector, unseen)[1]


def test_predict_takes_a_folder_and_never_overwrites_its_input(cli, detector, unseen):
    command = "predict", "--task", "detector", "--model", detector
    rows = json.loads(cli(*command, unseen.parent, "-o", "-")[1])
    assert {row["image_id"] for row in rows if row["score"] > 0.5} == set(range(1, 9))
    assert {row["file_name"] for row in rows if row["image_id"] == 1} == {str(unseen.parent / "100.png")}
    for output in (unseen, unseen.parent / "100.png"):
        assert cli(*command, unseen, "-o", output)[0] == 2


def test_outputs_replace_results_but_no_labels_photo_or_bundle(cli, detector, detector_run, unseen, tmp_path):
    still = unseen.parent / "100.png"
    predict = "predict", still, "--task", "detector", "--model", detector, "-o"
    run, export = ("run", still, "--model", detector, "-o"), ("export", detector_run, "-o")
    commands = predict, run, (*run, "-", "--log")
    for number, first in enumerate(commands):
        codes = [cli(*command, tmp_path / f"{number}.json")[0] for command in (first, *commands)]
        assert codes == [0, *(0 if command == first else 2 for command in commands)]
    for original in (unseen, still, detector):
        copy = shutil.copy(original, tmp_path / original.name)
        for command in (predict, run, (*run, "-", "--save-video"), export):
            assert cli(*command, copy)[0] == (0 if (command, original) == (export, detector) else 2)
            assert copy.read_bytes() == original.read_bytes()


def test_labelled_photos_cannot_be_negatives(cli, one_photo, tmp_path):
    code, _, error = cli("train", "detector", one_photo, "--negatives", one_photo.parent, "-o", tmp_path / "run")
    assert (code, "1 photo(s) with labelled objects" in error) == (2, True)


def test_run_refuses_detection_flags_with_no_detector(cli, unseen):
    code, _, error = cli("run", unseen.parent / "100.png", "--threshold", "0.9")
    assert (code, "Add --tasks detector" in error) == (2, True)


def test_eval_matches_classes_by_name(cli, detector, unseen, tmp_path):
    moved = tmp_path / "moved.json"
    moved.write_text(unseen.read_text().replace('"lamp"', '"post"'))
    _, out, error = cli("eval", detector, moved, "--images", unseen.parent, "--json")
    assert [row["ap50"] for row in json.loads(out)["classes"].values()] == [0, 1]
    assert "'post'" in error
    moved.write_text(moved.read_text().replace('"cart"', '"van"'))
    assert cli("eval", detector, moved, "--images", unseen.parent)[0] == 2


def test_run_gives_a_line_a_frame_beside_actions_and_draws_the_boxes(cli, run_folder, detector_run, tmp_path):
    image, boxes = photo(300)
    video, both = (
        write_video(tmp_path / "in.mp4", [image] * 5),
        export_bundle([detector_run, run_folder], tmp_path / "m"),
    )
    out = cli("run", video, "--model", both, "--tasks", "action,detector", "--save-video", tmp_path / "out.mp4")[1]
    lines = [json.loads(line) for line in out.splitlines()]
    lines = [line for line in lines if line["type"] != "visit"]
    assert [line["type"] for line in lines] == ["detections"] * 5 + ["action"]
    pipeline = Pipeline(both, ["detector"])
    assert lines[:5] == [pipeline.push(frame.image, frame.time)[0].to_dict() for frame in read_frames(video)]
    assert_found(Pipeline(both).detect(image), boxes)
    left, _, _, bottom = np.rint(lines[0]["detections"][0]["xyxy"]).astype(int)
    plain, drawn = (next(read_frames(each)).image.astype(int) for each in (video, tmp_path / "out.mp4"))
    change, masks = np.abs(drawn - plain).max(axis=2), Pipeline(both).detect(image).mask.any(axis=0)
    assert min(change[bottom, left + 4], change[masks].mean()) > 30 > 3 * np.median(change[~masks])


def test_frames_use_the_memory_that_inspect_tells_and_leave_none_behind(cli, detector, monkeypatch):
    passing = watch_readers(monkeypatch)
    told = json.loads(cli("inspect", detector, "--size", "400x240", "--json")[1])["tasks"]["detector"]["working_bytes"]
    images = [photo(seed)[0] >> seed for seed in range(4)]  # A dim one needs a brightened copy.
    Pipeline(detector).detect(images[0])
    tracemalloc.start()
    pipeline = Pipeline(detector)
    for number in range(100):
        pipeline.push(images[number % 4], number)
    snapshot = tracemalloc.take_snapshot()
    tracemalloc.stop()
    arrays = array_bytes(snapshot)
    assert arrays + max(passing) == pytest.approx(told, abs=2000)
    assert sum(trace.size for trace in snapshot.traces) < arrays + 100_000


def test_the_search_is_a_setting_and_jobs_change_nothing(cli, one_photo, tmp_path, monkeypatch):
    narrow_trees(monkeypatch)
    (tmp_path / "scan.toml").write_text('search = "scan"\nmin_height = 80')
    runs = [train("detector", one_photo, tmp_path / str(n), config=tmp_path / "scan.toml", jobs=n) for n in (1, 2)]
    first, second = (export_bundle(run, run / "model.kgb") for run in runs)
    assert first.read_bytes() == second.read_bytes()
    record = json.loads(cli("inspect", first, "--json")[1])
    assert (record["tasks"]["detector"]["min_height"], record["provenance"]["detector"]["search"]) == (80, "scan")
    assert "lamp" in Pipeline(first).detect(photo(0)[0]).labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "paper"], "--preset has no meaning"),
        (["--gaps"], "--gaps has no meaning"),
        (["--negatives", "x"], "x:"),
    ],
)
def test_training_refuses_what_does_not_apply(cli, one_photo, tmp_path, options, message):
    code, _, error = cli("train", "detector", one_photo, "-o", tmp_path / "run", *options)
    assert (code, message in error, (tmp_path / "run").exists()) == (2, True, False)


def test_every_unreadable_image_is_named_before_training(cli, one_photo, tmp_path):
    for name in ("0.png", "empty/0.png"):
        shutil.copy(one_photo, one_photo.parent / name)
    code, _, error = cli(
        "train", "detector", one_photo, "--negatives", one_photo.parent / "empty", "-o", tmp_path / "r"
    )
    assert (code, error.count("0.png: damaged")) == (2, 2)
