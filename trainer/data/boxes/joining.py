"""Joins the labels of several sources, of any format, into one data set."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from kinegrove.edge.skeleton import WHOLE_BODY
from kinegrove.trainer.data.boxes.entries import Category, Entry, Need, Reader, Reading
from kinegrove.trainer.data.labels import case_clashes
from kinegrove.trainer.data.pictures import Dataset, Picture
from kinegrove.trainer.problems import gathering

_NOTHING = {
    "boxes": "no annotation has a box with an area, crowds aside. "
    "Label the objects with boxes, polygons or skeletons, not loose points.",
    "keypoints": "no annotation has a labelled joint of a known name. Skeletons are needed, not loose points or "
    'boxes, and their category must list its "keypoints" by names such as left_shoulder.',
}


def join(sources: Sequence[tuple[Path, Reader]], reading: Reading) -> Dataset:
    """What is sound in the sources, with classes joined by name. Their faults go to the reading's problems."""
    need, masks, problems = reading.need, reading.masks, reading.problems
    entries: list[Entry] = []
    categories: list[Category] = []
    labellers = []
    used: dict[str, str] = {}  # Each name, and the first file that uses it.
    for source, (path, read) in enumerate(sources):
        with gathering(problems):
            listed, found, labeller = read(reading)
            labellers += [] if labeller is None else [labeller]
            here = {each.category for entry in found for each in entry.objects if not each.crowd}
            names = {category.name for category in here}
            # Roboflow's unused root category often has the name of the real one, and must not give it its id.
            categories += (category for category in listed if category in here or category.name not in names)
            used |= {name: str(path) for name in sorted(names) if name not in used}
            entries += (Entry(replace(each.picture, source=source), each.objects) for each in found)
    if need == "boxes":
        problems += case_clashes("category", used.items())
    ids = _choose_ids([category for category in categories if category.name in used])
    labels = {name: label for label, name in enumerate(ids)}
    pictures = [_labelled(entry, labels, need, masks) if need else entry.picture for entry in entries]
    labelled = any((p.boxes if p.keypoints is None else p.keypoints)[~p.crowd].any() for p in pictures)
    if need and not (labelled or problems):
        problems.append(f"{', '.join(str(path) for path, _ in sources)}: {_NOTHING[need]}")
    skeletons = [each.skeleton for each in categories if each.skeleton and each.name in used]
    unnamed = dict.fromkeys(joint for skeleton in skeletons for joint in skeleton.unnamed)
    return Dataset(list(ids), list(ids.values()), pictures, tuple(unnamed), tuple(labellers))


def _choose_ids(categories: Sequence[Category]) -> dict[str, int]:
    """The first id of each name, or a free one where that is taken or is no 64-bit number."""
    wishes: dict[str, int | None] = {}
    for id, name, _ in categories:
        wishes.setdefault(name, int(id) if re.fullmatch(r"-?\d{1,18}", str(id)) else None)
    owners = {id: name for name, id in reversed(wishes.items())}
    free = (id for id in count(1) if id not in owners)
    return {name: id if id is not None and owners[id] == name else next(free) for name, id in wishes.items()}


def _labelled(entry: Entry, labels: dict[str, int], need: Need, masks: bool) -> Picture:
    objects = [each for each in entry.objects if each.category.name in labels]
    joints, sticks = [each.joints for each in objects], [each.sticks for each in objects]
    return replace(
        entry.picture,
        boxes=np.array([each.box for each in objects], np.float32).reshape(-1, 4),
        labels=np.array([labels[each.category.name] for each in objects], np.intp),
        crowd=np.array([each.crowd for each in objects], bool),
        keypoints=np.array(joints, np.float32).reshape(-1, len(WHOLE_BODY.joints), 3) if need == "keypoints" else None,
        sticks=np.array(sticks, np.float32).reshape(-1, 6, 2, 2) if sticks and all(sticks) else None,
        masks=tuple(each.mask for each in objects) if masks else (),
    )
