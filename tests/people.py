"""Drawn upper bodies with known joints, among clutter."""

import json

import cv2
import numpy as np

from kinegrove.edge.pose.body import NECK, box_round, sticks
from kinegrove.edge.results import KEYPOINTS
from tests.photos import clutter

SIZE = 240, 360
CATEGORY = 5
HANGING = (0.3, 0.3, 0.2, 0.2)


def figure(neck, width, angles=HANGING, lean=0.0):
    """Joints (10, 2). `angles` are of the left and right upper arms and then lower arms, outwards from hanging."""
    sides = np.array([1, -1])
    upper, lower = sides * np.sin(np.reshape(angles, (2, 2))) + 1j * np.cos(np.reshape(angles, (2, 2)))
    shoulders = 0.33 * sides + 0.1j
    elbows = shoulders + 0.52 * upper
    body = np.r_[-0.4j, 0, shoulders, elbows, elbows + 0.45 * lower, 0.2 * sides + 0.85j] * np.exp(1j * lean)
    return np.add(neck, width * np.column_stack([body.real, body.imag]))


def width_of(joints):
    return 0.8 * np.linalg.norm(joints[0] - joints[8:].mean(axis=0))


def box_of(joints):
    return box_round(joints[NECK], width_of(joints))


def draw(image, joints, shirt=(110, 40, 30)):
    width, skin = width_of(joints), (170, 205, 250)

    def limb(ends, thickness, colour):
        for extra, own in ((3, (15, 15, 15)), (0, colour)):
            cv2.line(image, *np.rint(ends).astype(int).tolist(), own, round(thickness * width) + extra, cv2.LINE_AA)

    cv2.fillPoly(image, [np.rint([joints[1], *joints[[2, 8, 9, 3]]]).astype(np.int32)], shirt, cv2.LINE_AA)
    _, head, *arms = sticks(joints)
    limb([[0.6, 0.4], [0.4, 0.6]] @ head, 0.3, skin)
    for number, ends in enumerate(arms):
        limb(ends, *((0.16, [each + 50 for each in shirt]) if number < 2 else (0.12, skin)))
    return image


def person(seed):
    """An image of one person with arms anywhere from hanging to raised, and their joints."""
    rng = np.random.default_rng([seed, 2])
    upper = rng.uniform(0.1, 1.7, 2)
    angles = np.r_[upper, upper + rng.uniform(-0.6, 1.8, 2)]
    joints = figure(rng.uniform((120, 90), (240, 140)), rng.uniform(60, 85), angles, rng.uniform(-0.08, 0.08))
    return draw(clutter(rng, SIZE), joints, rng.integers(10, 90, 3).tolist()), joints


def waving(frames=50, rate=25, seed=0):
    """Images of two people, and their joints (frames, 2, 10, 2). One waves at 2 Hz; the other strolls."""
    wall, images, truth = clutter(np.random.default_rng([seed, 3]), SIZE), [], []
    for time in np.arange(frames) / rate:
        wave = 0.3, 1.4, 0.2, 2.6 + 0.5 * np.sin(4 * np.pi * time)
        truth.append([figure((100, 110), 70, wave), figure((225 + 30 * time, 120), 66)])
        images.append(draw(draw(wall.copy(), truth[-1][0]), truth[-1][1], (30, 70, 40)))
    return images, np.array(truth)


def write_people(folder, seeds):
    """A COCO file beside its images, and a folder `empty` of photos with nobody in them."""
    (folder / "empty").mkdir(parents=True)
    category = {"id": CATEGORY, "name": "person", "keypoints": KEYPOINTS}
    content = {"images": [], "annotations": [], "categories": [category]}
    for seed in seeds:
        image, joints = person(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), image)
        cv2.imwrite(str(folder / f"empty/{seed}.png"), clutter(np.random.default_rng([seed, 1]), (120, 160)))
        content["images"].append({"id": seed + 10, "file_name": f"{seed}.png", "width": SIZE[1], "height": SIZE[0]})
        bbox = [*joints.min(axis=0).tolist(), *np.ptp(joints, axis=0).tolist()]
        keypoints = np.column_stack([joints, np.full(len(joints), 2)]).ravel().tolist()
        row = {"image_id": seed + 10, "category_id": CATEGORY, "bbox": bbox, "keypoints": keypoints}
        content["annotations"].append({"id": seed + 1, "iscrowd": 0, **row})
    (folder / "people.json").write_text(json.dumps(content))
    return folder / "people.json"
