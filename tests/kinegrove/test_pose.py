"""Pose from training to results, as users reach it."""

import gc
import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinegrove import InputError, Pipeline, export_bundle, read_frames
from kinegrove.edge.bundle.container import CHECKPOINT, read_container
from kinegrove.edge.kernels.kernel import KERNELS
from kinegrove.edge.skeleton import KEYPOINTS, SEEN, WHOLE_BODY
from kinegrove.export.run_folder import FILE
from kinegrove.firmware_runner.overlay.drawing import RIGHT
from tests.memory import array_bytes, watch_readers
from tests.people import CATEGORY, box_of, person, waving, width_of, write_people
from tests.photos import clutter, write_photos
from tests.scenes import play
from tests.small_fits import rough_detectors, rough_fits
from tests.videos import write_video

UNSEEN = range(100, 110)
COCO_NAMES = ["nose", "left_eye", "right_eye", "left_ear", "right_ear", *WHOLE_BODY.joints[2:]]
FROZEN = Path(__file__).parents[1] / "fixtures/format-1/pose.kgb"


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("unseen"), UNSEEN)


@pytest.fixture(scope="module")
def all_tasks(run_folder, detector_run, pose_run, tmp_path_factory):
    return export_bundle([detector_run, pose_run, run_folder], tmp_path_factory.mktemp("all") / "model.kgb")


def rewritten(path, name, change):
    """A copy of a COCO file, beside it, after `change(content)`."""
    content = json.loads(path.read_text())
    change(content)
    path.with_name(name).write_text(json.dumps(content))
    return path.with_name(name)


def unlabel(content, joints, people=slice(None)):
    for row in content["annotations"][people]:
        for joint in joints:
            row["keypoints"][3 * joint + 2] = 0


def as_coco_17(content):
    content["categories"][0]["keypoints"] = COCO_NAMES
    for row in content["annotations"]:
        joints = np.reshape(row["keypoints"], (-1, 3))
        row["keypoints"] = np.r_[np.tile(joints[:2].mean(axis=0), 5), joints[2:].ravel(), np.zeros(12)][:51].tolist()


def write_boxes(path, boxes):
    """`boxes` holds pairs of an image id and left, top, right and bottom."""
    rows = [{"image_id": id, "bbox": [x, y, x2 - x, y2 - y], "score": 0.75} for id, (x, y, x2, y2) in boxes]
    path.write_text(json.dumps(rows))
    return path


def near(keypoints, joints):
    count = joints.shape[-2]
    return np.linalg.norm(keypoints[..., :count, :2] - joints, axis=-1) < 0.2 * width_of(
        joints.reshape(-1, count, 2)[0]
    )


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("legs", [False, True])
def test_joints_are_found_in_stills(pose_bundle, grey, boxed, legs):
    pipeline, right = Pipeline(pose_bundle), []
    for image, joints in (person(seed, legs) for seed in UNSEEN):
        found = pipeline.pose(
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image, box_of(joints) if boxed else None
        )
        assert found.tracker_id.tolist() == [1]
        assert ((found.keypoints[..., 2] >= 0) & (found.keypoints[..., 2] <= 1)).all()
        right.append(near(found.keypoints[0], joints))
    assert np.mean(right, axis=0).min() >= 0.7


def test_legs_are_sure_only_where_they_are_in_view(pose_bundle):
    pipeline, seen = Pipeline(pose_bundle), []
    for seed in UNSEEN:
        image, joints = person(seed, legs=True)
        thighs, shins = (round(joints[pair, 1].max() + 0.15 * width_of(joints)) for pair in ([8, 9], [10, 11]))
        covered = np.vstack([image[:thighs], clutter(np.random.default_rng(seed), image.shape[:2])[thighs:]])
        views = image, image[:shins], image[:thighs], covered
        seen.append([pipeline.pose(each, box_of(joints)).keypoints[0, 10:, 2] >= SEEN for each in views])
    assert np.mean(seen, axis=0) == pytest.approx(np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0] * 4, [0] * 4]), abs=0.15)


def test_the_held_out_figures_count_upper_bodies_and_whole_ones_alike(pose_run):
    held_out = read_container(pose_run / FILE, CHECKPOINT)["provenance"]["pose"]["held_out"]
    assert list(held_out) == ["torso", "upper_arms", "lower_arms", "head", "upper_legs", "lower_legs"]
    assert min(held_out.values()) > 0.9


def test_eval_scores_legs_if_the_model_and_the_file_have_them(cli, pose_bundle, unseen, tmp_path):
    whole = write_people(tmp_path, UNSEEN[:4], UNSEEN)
    _, out, error = cli("eval", pose_bundle, whole, "--json")
    strict = json.loads(out)["pcp"]["strict"]
    assert (min(strict["upper_legs"], strict["lower_legs"]) > 0.8, "not scored" in error) == (True, False)
    assert all(name in cli("eval", pose_bundle, whole)[1] for name in ("lower_legs", "right_ankle"))
    for model, path, why in ((pose_bundle, unseen, "nobody has both knees"), (FROZEN, whole, "the model has none")):
        code, out, error = cli("eval", model, path, "--report", tmp_path / "report.html")
        assert (code, why in error, "legs" in out, "knee" in out) == (0, True, False, False)
        assert why in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_boxes_may_be_any_sequence_and_give_the_line_of_run(pose_bundle):
    pipeline, image, box = Pipeline(pose_bundle), person(100)[0], (100, 50, 180, 122)
    line = pipeline.pose(image, box).to_dict()
    (found,) = line.pop("people")
    assert line == {"type": "poses", "time": 0.0}
    assert {**found, "keypoints": tuple(found["keypoints"])} == {
        "tracker_id": 1,
        "xyxy": list(box),
        "confidence": 1.0,
        "keypoints": WHOLE_BODY.joints,
    }
    for given in ([box] * 10, np.array([box] * 10, np.uint8), np.array([box] * 10, np.float32, order="F")):
        assert pipeline.pose(image, given).to_dict()["people"] == [{**found, "tracker_id": n} for n in range(1, 11)]
    assert pipeline.pose(image, []).keypoints.shape == (0, 14, 3)
    assert pipeline.pose(clutter(np.random.default_rng(1))).to_dict()["people"] == []


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((0, 0, np.nan, 50), "not finite"),
        ((90, 0, 40, 50), "ends before it starts"),
        ((40, 0, 40, 50), "under a pixel"),
        ((0.1, 0.1, 0.6, 0.6), "under a pixel"),
        ((0, 0, 1e12, 50), "times as large"),
        ([(0, 0, 50, 50), (360, 0, 400, 50)], "outside the 360x240 image"),
        *((odd, "must be numbers") for odd in ("box", 7, (1, 2, 3), [(0, 0, 9, 9), (1,)], np.ones((1, 1, 4)), {})),
    ],
)
def test_a_bad_box_is_refused(pose_bundle, box, message):
    with pytest.raises(InputError, match=message):
        Pipeline(pose_bundle).pose(person(0)[0], box)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900, 3), (900, 1), (97, 41, 3)])
def test_odd_images_and_boxes_are_accepted(pose_bundle, shape):
    pipeline, image, side = Pipeline(pose_bundle), np.full(shape, 90, np.uint8), max(shape[:2])
    assert not len(pipeline.push(image, 0)[0].tracker_id)
    boxes = [(0, 0, 1, 1), (-2 * side, -2 * side, 2 * side, 2 * side), (0.5 - side, 0, 0.5, 1)]
    assert np.isfinite(pipeline.pose(image, boxes).keypoints).all()


@pytest.mark.parametrize("grey", [False, True])
def test_two_people_are_followed_through_a_clip(pose_bundle, grey):
    images, truth = waving()
    results = play(Pipeline(pose_bundle), [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) if grey else each for each in images])
    assert {tuple(each.tracker_id) for each in results} == {(1, 2)}
    keypoints = np.array([each.keypoints for each in results])[:, results[0].xyxy[:, 0].argsort()]
    assert near(keypoints, truth).mean(axis=0).min() > 0.7
    assert np.corrcoef(keypoints[:, 0, 7, 0], truth[:, 0, 7, 0])[0, 1] > 0.7


def test_flush_starts_afresh_and_stills_leave_the_stream_alone(pose_bundle):
    pipeline, images = Pipeline(pose_bundle), waving(12)[0]
    for time, (image, lines) in enumerate(zip(images, play(pipeline, images), strict=True)):
        pipeline.pose(person(time)[0][:200])
        assert pipeline.push(image, time / 25)[0].to_dict() == lines.to_dict()


def test_the_smallest_height_and_the_threshold_are_options(pose_bundle):
    image = person(100)[0]
    options = {}, {"min_height": 200}, {"threshold": 1}
    assert [len(Pipeline(pose_bundle, **each).push(image, 0)[0].xyxy) for each in options] == [1, 0, 0]


def test_no_frame_waits_for_a_kernel(pose_bundle, monkeypatch):
    for kernel in KERNELS:
        monkeypatch.setattr(kernel, "bound", False)
    pipeline = Pipeline(pose_bundle)
    bound = [kernel for kernel in KERNELS if kernel.bound]
    play(pipeline, waving(3)[0])
    assert [kernel for kernel in KERNELS if kernel.bound] == bound


def test_run_gives_poses_beside_actions_and_draws_them(cli, all_tasks, tmp_path):
    video, drawn, log = write_video(tmp_path / "in.mp4", waving(8)[0]), tmp_path / "out.mp4", tmp_path / "fps.jsonl"
    options = "--tasks", "action,pose", "--threshold", "0.5", "--save-video", drawn, "--log", log
    lines = [json.loads(line) for line in cli("run", video, "--model", all_tasks, *options)[1].splitlines()]
    assert [line["type"] for line in lines] == ["poses"] * 8 + ["action"]
    pipeline = Pipeline(all_tasks, ["pose"], threshold=0.5)
    assert lines[:8] == [pipeline.push(frame.image, frame.time)[0].to_dict() for frame in read_frames(video)]
    assert "pose" in json.loads(log.read_text().splitlines()[-1])["stages_ms"]
    last = list(read_frames(drawn))[-1].image
    for found in lines[7]["people"]:
        x, y, _ = np.mean([found["keypoints"][name] for name in ("right_elbow", "right_wrist")], axis=0).round()
        assert last[int(y), int(x)].tolist() == pytest.approx(RIGHT, abs=60)
        left, top = np.rint(found["xyxy"][:2]).astype(int)
        assert np.median(last[max(top, 10) - 10 : max(top, 10), left : left + 12]) < 40  # The id, on black.
    assert np.median(last[:20, :30]) < 40


def test_eval_sets_the_model_beside_the_mean_pose(cli, pose_run, unseen):
    summary = json.loads(cli("eval", pose_run, unseen, "--json")[1])
    assert [summary[key] for key in ("task", "images", "people", "recall")] == ["pose", 10, 10, 1]
    assert summary["mean_pose"]["pcp"]["strict"]["torso"] == 1
    assert summary["pcp"]["strict"]["lower_arms"] >= 0.7 > 0.4 > summary["mean_pose"]["pcp"]["strict"]["lower_arms"]
    table = cli("eval", pose_run, unseen, "--threshold", "1")[1]
    assert all(words in table for words in ("finds 0.0%", "Mean pose", "lower_arms", "left_wrist", "within 0.2"))


def test_predict_and_eval_use_only_the_boxes_given(cli, pose_bundle, unseen, tmp_path):
    (image, joints), corner = person(101), (0, 0, 30, 27)
    boxes = write_boxes(tmp_path / "boxes.json", [(111, corner), (111, box_of(joints)), ("112", corner), (7, corner)])
    _, out, error = cli("predict", unseen, "--task", "pose", "--model", pose_bundle, "--boxes", boxes, "-o", "-")
    rows = json.loads(out)
    assert [(row["image_id"], row["score"]) for row in rows] == [(111, 0.75), (111, 0.75), (112, 0.75)]
    assert (rows[0]["bbox"], rows[0]["file_name"]) == ([0, 0, 30, 27], str(unseen.parent / "101.png"))
    expected = Pipeline(pose_bundle).pose(image, box_of(joints).astype(np.float32)).keypoints
    assert rows[1]["keypoints"] == pytest.approx(expected.ravel(), abs=0.001)
    assert "1 image(s) that were not given" in error
    summary = json.loads(cli("eval", pose_bundle, unseen, "--boxes", boxes, "--json")[1])
    assert [summary["people"], summary["pck"]["neck"], summary["mean_pose"]["pck"]["neck"]] == [2, 0.5, 0.5]


def test_predict_detects_people_and_keeps_the_category(cli, pose_bundle, unseen):
    rows = json.loads(cli("predict", unseen, "--task", "pose", "--model", pose_bundle, "-o", "-")[1])
    assert [row["image_id"] for row in rows if row["score"] > 0.5] == [seed + 10 for seed in UNSEEN]
    assert {(row["category_id"], len(row["keypoints"])) for row in rows} == {(CATEGORY, 42)}


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ((7, (0, 0, 50, 50)), [], "no box has the image_id"),
        ((110, (900, 0, 950, 50)), [], "100.png: a box in"),
        ((110, (0, 0, 50, 50)), ["--task", "detector"], "--boxes has no meaning"),
        ((110, (0, 0, 50, 50)), ["--min-height", "50"], "--boxes replaces"),
        ((110, (0, 0, 50, 50)), ["-o", "boxes.json"], "would be overwritten"),
    ],
)
def test_predict_refuses_boxes_that_it_cannot_use(cli, all_tasks, unseen, tmp_path, monkeypatch, row, options, message):
    monkeypatch.chdir(tmp_path)
    boxes = write_boxes(tmp_path / "boxes.json", [row])
    usual = [f"{flag}={value}" for flag, value in (("--task", "pose"), ("-o", "-")) if flag not in options]
    code, _, error = cli("predict", unseen, "--model", all_tasks, "--boxes", boxes, *usual, *options)
    assert (code, message in error) == (2, True)


def test_eval_chooses_pose_only_for_a_file_with_keypoints(cli, all_tasks, unseen, tmp_path):
    files = unseen, write_photos(tmp_path, [0])
    assert [json.loads(cli("eval", all_tasks, each, "--json")[1])["task"] for each in files] == ["pose", "detector"]
    assert list(json.loads(cli("inspect", all_tasks, "--json")[1])["tasks"]) == ["action", "pose", "detector"]


def test_whole_person_boxes_and_unknown_joint_names_are_warned_of(cli, pose_bundle, unseen, tmp_path):
    def rename(content):
        content["categories"][0]["keypoints"] = [name.replace("wrist", "hand") for name in KEYPOINTS]

    image = json.loads(unseen.read_text())["images"][0]["id"]
    boxes = write_boxes(tmp_path / "boxes.json", [(image, (20, 10, 60, 110))])
    code, _, error = cli("eval", pose_bundle, rewritten(unseen, "hands.json", rename), "--boxes", boxes)
    assert code == 0
    assert "2.5 times as tall as wide" in error
    assert "no keypoint is named left_wrist, right_wrist" in error


def test_cocos_seventeen_points_train_and_score(cli, tmp_path, monkeypatch):
    def change(content):
        as_coco_17(content)
        unlabel(content, [5, 6], slice(1))

    rough_detectors(monkeypatch)
    path = rewritten(write_people(tmp_path, range(9)), "coco.json", change)
    code, _, error = cli("train", "pose", path, "-o", tmp_path / "run")
    assert code == 0, error
    assert all(words in error for words in ("Left out 1 of 9 people: 1 with no neck", "no --negatives"))
    assert "Learning the upper body: no knee or ankle is labelled." in error
    summary = json.loads(cli("eval", tmp_path / "run", path, "--json")[1])
    assert (summary["people"], summary["pcp"]["loose"]["upper_arms"] > 0.8) == (8, True)
    assert tuple(summary["pck"]) == KEYPOINTS


def test_the_legs_of_one_photo_in_cocos_points_mix_with_a_file_of_upper_bodies(cli, tmp_path, monkeypatch):
    """All the legs are then in one fold."""

    def change(content):
        as_coco_17(content)
        content["annotations"] = [content["annotations"][0] | {"id": number} for number in range(8)]

    rough_fits(monkeypatch)
    whole = rewritten(write_people(tmp_path / "whole", [50], [50]), "coco.json", change)
    code, _, error = cli("train", "pose", write_people(tmp_path / "upper", range(8)), whole, "-o", tmp_path / "run")
    assert (code, "Learning the whole body: 8 of 16 people" in error) == (0, True)
    assert json.loads(cli("eval", tmp_path / "run", whole, "--json")[1])["pcp"]["strict"]["upper_legs"] is not None


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda content: unlabel(content, [1], slice(3)), [], "only 7 people can be used (of 10: 3 with no neck"),
        (lambda content: unlabel(content, [6, 7]), [], "nobody has a labelled lower arm"),
        (lambda content: content["categories"][0].pop("keypoints"), [], "no annotation has a labelled joint"),
        (lambda content: None, ["--gaps"], "--gaps has no meaning"),
        (lambda content: None, ["--negatives", "."], "10 photo(s) with labelled"),
    ],
)
def test_training_refuses_what_it_cannot_learn_from(cli, unseen, tmp_path, monkeypatch, change, options, message):
    monkeypatch.chdir(unseen.parent)
    code, _, error = cli("train", "pose", rewritten(unseen, "bad.json", change), "-o", tmp_path / "run", *options)
    assert (code, message in error, (tmp_path / "run").exists()) == (2, True, False)


def test_frames_use_the_memory_that_inspect_tells_and_leave_none_behind(cli, pose_bundle, monkeypatch):
    passing = watch_readers(monkeypatch)
    told = json.loads(cli("inspect", pose_bundle, "--size", "360x240", "--json")[1])["tasks"]["pose"]["working_bytes"]
    images = [person(seed)[0] for seed in range(8)]
    play(Pipeline(pose_bundle), images)
    tracemalloc.start()
    pipeline, used = Pipeline(pose_bundle), []
    for number in range(400):
        pipeline.push(images[number // 10 % 8], number / 25)
        if number % 160 == 79:
            gc.collect()  # Python's free lists take thousands of frames to fill.
            used.append(tracemalloc.get_traced_memory()[0])
    snapshot = tracemalloc.take_snapshot()
    tracemalloc.stop()
    arrays = array_bytes(snapshot)
    assert arrays + max(passing) == pytest.approx(told, abs=8000)
    assert used[2] < used[1] + 10_000
