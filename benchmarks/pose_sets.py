"""The people on whom pose is trained and scored."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.pose.body import NECK, Floats, box_frame
from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.coco.results import read_boxes
from kinegrove.trainer.tasks.pose.accuracy import scores
from kinegrove.trainer.tasks.pose.people import Person, find_people

LSP_TEST = 300  # The last people of lsp-upright, who are never trained on.


class Case(NamedTuple):
    person: Person
    image: NDArray[np.uint8]
    box: Floats


def training_files(root: Path, scratch: Path) -> list[Path]:
    """Buffy's training episodes, and a file in `scratch` that lists lsp-upright without its test people."""
    folder, path = (root / "lsp-upright").resolve(), scratch / "lsp-upright.json"
    content = json.loads((folder / "train.json").read_bytes())
    images = [each | {"file_name": str(folder / each["file_name"])} for each in content["images"][:-LSP_TEST]]
    ids = {each["id"] for each in images}
    people = [each for each in content["annotations"] if each["image_id"] in ids]
    path.write_text(json.dumps(content | {"images": images, "annotations": people}))
    return [root / "buffy/train.json", path]


def buffy_cases(root: Path) -> list[Case]:
    """The 235 people of the published figures, in the detected boxes that those used."""
    pictures = read_coco([root / "buffy/test.json"], None, "keypoints").pictures
    boxes = read_boxes(root / "buffy/test_boxes.json", {each.id: each.path for each in pictures})

    def nearest(person: Person) -> Floats:
        own: Floats = boxes[person.picture.id][:, :4]
        return np.asarray(own[np.argmin([np.linalg.norm(box_frame(box)[0] - person.joints[NECK]) for box in own])])

    return [
        Case(each, each.picture.read(), nearest(each)) for each in find_people(pictures) if each.picture.id in boxes
    ]


def lsp_cases(root: Path) -> list[Case]:
    """The test people of lsp-upright, in boxes made from their joints."""
    pictures = read_coco([root / "lsp-upright/train.json"], None, "keypoints").pictures[-LSP_TEST:]
    return [Case(each, each.picture.read(), each.box) for each in find_people(pictures)]


def arms(cases: Sequence[Case], poses: Sequence[NDArray[Any]]) -> str:
    """The shares of correct arms, from a pose (10, 2 or more) for each case."""
    pcp = scores([each.person for each in cases], [pose[None, :, :2] for pose in poses])["pcp"]
    return ", ".join(
        f"{part.replace('_', ' ')} {100 * pcp['loose'][part]:.1f} loose {100 * pcp['strict'][part]:.1f} strict"
        for part in ("upper_arms", "lower_arms")
    )
