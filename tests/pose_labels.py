"""Made-up input for the pose trainer: labels, and views with a few states of each part."""

from pathlib import Path

import numpy as np

from kinegrove.edge.pose.body import sticks
from kinegrove.edge.pose.limbs import Patch
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.tasks.pose.detectors import UNIT
from kinegrove.trainer.tasks.pose.truth import PartDistances
from kinegrove.trainer.tasks.pose.views import View

# The head, neck, shoulders, elbows, wrists and hips of someone who stands with hanging arms, in body coordinates.
STANDING = np.array(
    [
        (0, -0.4),
        (0, 0),
        *((side * x, y) for x, y in ((0.33, 0.12), (0.4, 0.5), (0.4, 0.9), (0.2, 0.85)) for side in (1, -1)),
    ]
)


def make_distances(space):
    return PartDistances(
        space, [Patch(*np.array([[length], [0], [0]], np.float32), 0) for length in (0.85, 0.4, 0.4, 0.4)]
    )


def make_view(rng, distances, count, lead=1.0):
    """Each part's first state is the true one, and its score is `lead` logits better on average."""
    joints = STANDING + rng.normal(size=STANDING.shape) * 0.04
    view = View(0, 0, {}, joints)
    for part, ends in enumerate(sticks(joints)):
        guesses = [ends, *(ends + rng.normal(size=(count - 1, 2, 2)) * 0.2)]
        view.states.append(np.concatenate([distances.round(part, own, rng, 1) for own in guesses]))
        view.scores.append((UNIT * (rng.normal(size=count) + lead * (np.arange(count) == 0))).astype(np.int16))
    return view


def make_picture(people, path=Path("people.png"), size=(640, 480), crowd=()):
    """`people` lists joints in pixels, NaN where unlabelled. `crowd` lists the numbers of those who are crowds."""
    joints = np.array(people, np.float32)
    keypoints = np.dstack([np.nan_to_num(joints), np.isfinite(joints[..., 0])])
    boxes, numbers = np.hstack([np.nanmin(joints, axis=1), np.nanmax(joints, axis=1)]), np.arange(len(joints))
    return Picture(path, path.name, size, boxes, 0 * numbers, np.isin(numbers, crowd), np.ones(len(joints)), keypoints)
