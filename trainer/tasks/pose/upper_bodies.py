"""Fits the detector of upper bodies, from pictures in which not everyone need be labelled.

The background of such a picture is never a negative. Negatives are photos without people, and boxes whose face would
lie on a labelled person's head, torso or legs. Arms may pass beside another face, so they do not count.
The pictures are also shown upside down, where nobody is upright.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.model import MARGIN, MIN_HEIGHTS
from kinegrove.edge.imaging.channels import Grid
from kinegrove.edge.pose.body import BOX_HEIGHT, HEAD_TOP, NECK, SHOULDERS
from kinegrove.edge.skeleton import WHOLE_BODY
from kinegrove.trainer.data.augment import degrade
from kinegrove.trainer.data.boxes.geometry import Boxes
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.tasks.detect.fit import WIDE_PLANS, fit_component
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.detect.scenes import Scene
from kinegrove.trainer.tasks.detect.shapes import Shape
from kinegrove.trainer.tasks.pose.people import Person

THRESHOLD = 0.5
PLANS = WIDE_PLANS[0], replace(WIDE_PLANS[1], trees=512, rate=0.15, features=256, rows=24000, prior=30)
MOST_DRAWS = 3000
PATCH = Grid(8 + 2 * MARGIN, 9 + 2 * MARGIN, MARGIN)  # Coarse, so that its margin takes in the chest and upper arms.

HEAD_TILT, HEAD_SPREAD = np.radians(30), 1.4  # The most in a typical person. The second is a factor from the median.
SURROUNDINGS = np.array([-1.5, -1.3, 1.5, 2.3])  # What is shown of a person's picture, in box widths from the neck.
WIDTHS = 22, 80  # Pixels. Each person is shrunk to a box width between these, to learn distant people too.
FACE = 0.3  # The share of a box's sides that its face takes.
GIRTH = 0.2  # Box widths from the middle of a head, torso or leg that are surely that person.
PERSON_SPAN, EMPTY_SPAN = 10, 14
EMPTY_VIEWS, LEAST_ZOOM = 4, 0.35  # Of each photo without people.
NO_BOXES = np.zeros((0, 4))


@dataclass(frozen=True, slots=True, eq=False)
class Crop(Picture):
    """The part of a picture inside `window`, shrunk by `zoom`, and perhaps upside down. It has no labels."""

    zoom: float = 1.0
    window: tuple[int, ...] = ()
    inverted: bool = False
    seed: int = 0  # For `degrade`.

    @classmethod
    def of(
        cls,
        picture: Picture,
        zoom: float,
        rng: np.random.Generator,
        window: tuple[int, ...] = (),
        inverted: bool = False,
    ) -> "Crop":
        bare, seed = cls.unlabelled(picture.path, picture.id, picture.named_group), int(rng.integers(1 << 32))
        return replace(bare, size=picture.size, zoom=zoom, window=window, inverted=inverted, seed=seed)

    def read(self) -> NDArray[np.uint8]:
        image: NDArray[Any] = Picture.read(self)
        if self.window:
            left, top = np.minimum(self.window[:2], np.array(image.shape[1::-1]) - 1)
            image = image[top : max(self.window[3], top + 1), left : max(self.window[2], left + 1)]
        size = np.rint(self.zoom * np.array(image.shape[1::-1])).clip(1).astype(int)
        image = degrade(cv2.resize(image, tuple(size), interpolation=cv2.INTER_AREA), np.random.default_rng(self.seed))
        return np.ascontiguousarray(image[::-1] if self.inverted else image, np.uint8)


def typical(people: Sequence[Person]) -> list[Person]:
    """Those whose box fits their head and shoulders, unless they are few. A stoop or a stray label spoils the fit."""
    joints = np.array([(each.joints - each.joints[NECK]) / each.width for each in people])
    across, down = joints[:, HEAD_TOP].T
    lengths = np.hypot(across, down)
    usual = np.median(lengths[lengths > 0]) if (lengths > 0).any() else np.nan
    odd = (lengths > usual * HEAD_SPREAD) | (lengths < usual / HEAD_SPREAD)
    odd |= abs(np.arctan2(across, -down)) > HEAD_TILT
    odd |= np.linalg.norm(np.diff(joints[:, SHOULDERS], axis=1)[:, 0], axis=1) > 1
    return [each for each, own in zip(people, odd, strict=True) if not own or odd.mean() > 2 / 3]


def _body(person: Person) -> Boxes:
    """Squares that cover the middle of the head, torso and legs, as far as they are labelled."""
    sticks = WHOLE_BODY.sticks(person.joints)[np.array(WHOLE_BODY.optional) | np.equal(WHOLE_BODY.branch, 0)]
    points = np.vstack([person.joints[NECK], *np.linspace(sticks[:, 0], sticks[:, 1], 5)[1:]])
    points = points[np.isfinite(points).all(axis=1)]
    return np.hstack([points - GIRTH * person.width, points + GIRTH * person.width])


def _zoom(person: Person, rng: np.random.Generator) -> float:
    return min(float(np.exp(rng.uniform(*np.log(WIDTHS)))) / person.width, 1)


def _portraits(sought: Sequence[Person], others: Sequence[Person], rng: np.random.Generator) -> Iterator[Scene]:
    """A scene round each of the `sought` people of one picture."""
    picture = sought[0].picture
    objects, known = np.array([each.box for each in sought]), np.vstack([_body(each) for each in sought])
    unsought = np.delete(picture.boxes, [each.number for each in sought], axis=0)
    ignored = np.vstack([unsought, *(each.box for each in others)])
    for number, person in enumerate(sought):
        window = (np.tile(person.joints[NECK], 2) + person.width * SURROUNDINGS).clip(0).astype(int)
        zoom = _zoom(person, rng)
        boxes = [(each - np.tile(window[:2], 2)) * zoom for each in (objects, ignored, known)]
        crop = Crop.of(picture, zoom, rng, tuple(window.tolist()))
        yield Scene(crop, boxes[0], np.arange(len(sought)) == number, boxes[1], boxes[2], FACE, PERSON_SPAN)


def make_scenes(people: Sequence[Person], empty: Sequence[Picture], rng: np.random.Generator) -> list[Scene]:
    """At least one of `people` must be learnable."""
    chosen = set(typical([each for each in people if each.learnable]))
    groups: dict[Picture, tuple[list[Person], list[Person]]] = {}
    for person in people:
        groups.setdefault(person.picture, ([], []))[person not in chosen].append(person)
    scenes = [scene for sought, others in groups.values() if sought for scene in _portraits(sought, others, rng)]
    backgrounds = [
        Crop.of(picture, LEAST_ZOOM ** rng.random(), rng, inverted=not number)
        for picture in empty
        for number in range(EMPTY_VIEWS)
    ]
    # Someone who is labelled, but not upright, might be so once the picture is turned.
    upright = [sought[0] for sought, others in groups.values() if sought and all(each.learnable for each in others)]
    backgrounds += [Crop.of(each.picture, _zoom(each, rng), rng, inverted=True) for each in upright]
    return scenes + [Scene(each, NO_BOXES, np.zeros(0, bool), NO_BOXES, span=EMPTY_SPAN) for each in backgrounds]


def make_sampler(people: Sequence[Person], empty: Sequence[Picture], seed: int, workers: Workers) -> Sampler:
    """One of `people` must be learnable. The `empty` photos hold nobody."""
    rng = np.random.default_rng(seed)
    return Sampler(make_scenes(people, empty, rng), MIN_HEIGHTS[0], True, rng, workers)


def fit_upper_bodies(sampler: Sampler, category_id: int) -> dict[str, Any]:
    """A detector section."""
    people = sum(bool(each.sought.any()) for each in sampler.scenes)
    draws = [
        min(max(count, usual), MOST_DRAWS)
        for count, usual in zip((people, len(sampler.scenes) - people), PLANS[1].draws, strict=True)
    ]
    plans = PLANS[0], replace(PLANS[1], draws=(draws[0], draws[1]))
    return {
        "classes": ["person"],
        "category_ids": [category_id],
        "min_height": MIN_HEIGHTS[0],
        "threshold": THRESHOLD,
        "components": [{**fit_component(sampler, Shape(1 / BOX_HEIGHT), patch=PATCH, plans=plans)[0], "label": 0}],
    }
