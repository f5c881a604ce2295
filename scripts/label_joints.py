"""The model-labelled COCO files from which the starter learns pose, beside the sets that their makers labelled.

YOLOX-Nano finds each person, and MoveNet looks at them twice, once in a mirror. A joint is labelled only where both
looks are sure and agree. MoveNet has no neck or top of the head, and sets the hips lower than Buffy's labels do, so
those four come from a regression that is fitted to Buffy's training episodes. It also corrects the athletes' labels,
many of which have strayed.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers import MoveNet
from benchmarks.pose_sets import training_files
from benchmarks.yolox import Yolox
from kinegrove.edge.pose.body import ELBOWS, HEAD_TOP, HIPS, NECK, Floats
from kinegrove.edge.skeleton import WHOLE_BODY
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.tasks.pose.people import Person, box_width, find_people
from scripts.sources import things, video_frames

# The frames from one taken to the next, and the most from a video. KTH is left out, as pose in video is scored on it.
VIDEOS = {"weizmann": (11, 4), "ut-interaction": (23, 3), "ur-fall": (25, 4)}
# People who keep their elbows and ankles, and so teach the cascade; the rest teach only the detector. These sets
# have few people and plain backgrounds, and with a full share they made the cascade worse on all others.
WITH_LIMBS = 80
SURE_BOX, SURE_JOINT = 0.6, 0.3
AGREE, LEAST_WIDTH = 0.2, 20  # Box widths, and pixels.
SAME_JOINT = 0.3  # Box widths. A label that lies further from a sure joint has strayed.
ROOM = 1.2  # The side of MoveNet's square, over the longer side of a person's box.
MIRROR = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
TRUNK = [0], [1, 2], [3, 4], [5, 6], [11, 12]  # COCO's nose, eyes, ears, shoulders and hips.

Labelled = dict[Path, list[tuple[Floats, Floats | None]]]  # Each person's box and joints.


class Labeller:
    def __init__(self, movenet: Path, yolox: Path, people: Sequence[Person]) -> None:
        self._movenet, self._yolox = MoveNet(movenet), Yolox(yolox)
        seen, true = [], []
        for person in people:
            neck, width = person.joints[NECK], person.width
            points = self._look(person.picture.read(), neck + np.array([0, 0.4 * width]), 2.4 * width).mean(axis=0)
            middles = self._middles(points)
            if abs(middles[3] - complex(*neck)) < 0.3 * width:
                ends = np.array([*person.joints[[HEAD_TOP, NECK]], person.joints[HIPS].mean(axis=0)]) @ (1, 1j)
                seen.append((middles - middles[3]) / width)
                true.append((ends - middles[3]) / width)
        rows, targets = (np.vstack([np.real(each), np.imag(each)]) for each in (np.array(seen), np.array(true)))
        self._trunk = np.linalg.solve(rows.T @ rows + 0.3 * np.eye(len(TRUNK)), rows.T @ targets)

    @staticmethod
    def _middles(points: Floats) -> NDArray[np.complex128]:
        return np.array([points[each, :2].mean(axis=0) @ (1, 1j) for each in TRUNK])

    def _look(self, image: NDArray[Any], middle: Floats, side: float) -> Floats:
        """(2, 17, 3): as it is, and as seen in a mirror."""
        last = image.shape[1] - 1
        mirrored = self._movenet.points(cv2.flip(image, 1), np.array([last - middle[0], middle[1]]), side)[MIRROR]
        return np.array([self._movenet.points(image, middle, side), mirrored * (-1, 1, 1) + (last, 0, 0)])

    def __call__(self, image: NDArray[Any]) -> Iterator[tuple[Floats, Floats | None]]:
        """Each person's box, with their joints (14, 2) if the trunk and an arm are sure. The unsure ones are NaN."""
        for box, score in zip(*self._yolox(image), strict=True):
            looks = self._look(image, (box[:2] + box[2:]) / 2, ROOM * (box[2:] - box[:2]).max())
            points, middles = looks.mean(axis=0), self._middles(looks.mean(axis=0))
            top, neck, waist = ((middles - middles[3]) @ self._trunk + middles[3])[:, None].view(float)
            joints = np.vstack([top, neck, points[5:, :2]])
            joints[HIPS] += waist - joints[HIPS].mean(axis=0)
            width = box_width(joints)
            sure = (points[5:, 2] >= SURE_JOINT) & (np.hypot(*(looks[0] - looks[1])[5:, :2].T) < AGREE * width)
            sure &= ((points[5:, :2] >= 0) & (points[5:, :2] < image.shape[1::-1])).all(axis=1)
            joints[2:][~sure] = np.nan
            known = np.isfinite(joints[:, 0])
            whole = known[: ELBOWS.start].all() and known[HIPS].all() and (known[ELBOWS] & known[6:8]).any()
            inside = (box[:2] <= neck).all() and (neck <= box[2:]).all()
            yield box, joints if whole and inside and score >= SURE_BOX and width >= LEAST_WIDTH else None

    def corrected(self, person: Person) -> Floats:
        """Where MoveNet is sure, a joint goes halfway to its place, or all the way if it is missing or has strayed."""
        joints, low, high = person.joints.copy(), np.nanmin(person.joints, axis=0), np.nanmax(person.joints, axis=0)
        looks = self._look(person.picture.read(), (low + high) / 2, max(1.35 * (high - low).max(), 2.2 * person.width))
        for limbs, given in enumerate(joints[2:].reshape(2, 3, 2, 2)):  # The arms, then the legs.
            own = looks[:, 5:].reshape(2, 2, 3, 2, 3)[:, limbs]
            ways = np.array([own, own[:, :, ::-1]])  # It may have taken one arm or leg for the other.
            best = np.nansum(np.linalg.norm(ways[..., :2] - given, axis=-1), axis=(2, 3)).argmin(axis=0)
            first, second = ways[best, [0, 1]]
            place, score = (first + second)[..., :2] / 2, (first + second)[..., 2] / 2
            sure = (score > 0.35) & (np.linalg.norm((first - second)[..., :2], axis=-1) < 0.15 * person.width)
            near = np.linalg.norm(place - given, axis=-1, keepdims=True) < SAME_JOINT * person.width
            given[sure] = np.where(near, (given + place) / 2, place)[sure]
        return joints


def _save(path: Path, labelled: Labelled) -> Path:
    """Someone who has no joints keeps their box, so that they are never taken for background."""
    kept = {photo: own for photo, own in labelled.items() if any(joints is not None for _, joints in own)}
    annotations: list[dict[str, Any]] = []
    for number, own in enumerate(kept.values()):
        for box, joints in own:
            row = {"id": len(annotations), "image_id": number, "category_id": 1}
            marked = [] if joints is None else np.nan_to_num(np.column_stack([joints, 2 + 0 * joints[:, 0]])).ravel()
            annotations.append(
                row | {"bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()], "keypoints": [*marked]}
            )
    images = [{"id": number, "file_name": str(photo)} for number, photo in enumerate(kept)]
    categories = [{"id": 1, "name": "person", "keypoints": WHOLE_BODY.joints}]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


def empty_photos(root: Path, yolox: Path, scratch: Path) -> Path:
    """A folder with those of `no-people`, and the photos of things in which YOLOX-Nano finds nobody."""
    folder, network = Path(shutil.copytree(root / "no-people", scratch / "empty")), Yolox(yolox)
    for path in things(root):
        if not len(network(np.asarray(cv2.imread(str(path))))[0]):
            shutil.copy(path, folder)
    return folder


def joint_files(root: Path, movenet: Path, yolox: Path, scratch: Path) -> list[Path]:
    """No test photo of any set is used, nor a frame of `tracks`, `hall` or `nobody`."""
    root = root.resolve()
    files = training_files(root)
    buffy, athletes = (find_people(read_coco([each], None, "keypoints").pictures) for each in files)
    label = Labeller(movenet, yolox, buffy)
    frames = list(video_frames(root, VIDEOS, scratch))
    streets = [each.path for each in read_coco([root / "pennfudan/train.json"], None, None).pictures]
    labelled = {path: list(label(np.asarray(cv2.imread(str(path))))) for path in (*frames, *streets)}
    people = [joints for own in labelled.values() for _, joints in own if joints is not None]
    for number in np.random.default_rng(0).permutation(len(people))[WITH_LIMBS:]:
        people[number][ELBOWS] = people[number][-2:] = np.nan
    corrected: Labelled = {x.picture.path: [(x.picture.boxes[x.number], label.corrected(x))] for x in athletes}
    return [files[0], _save(scratch / "athletes.json", corrected), _save(scratch / "model-labelled.json", labelled)]
