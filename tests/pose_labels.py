"""Made-up input for the pose trainer: labels, and views with a few states of each part."""

from pathlib import Path

import numpy as np

from kinegrove.edge.pose.limbs import Patch
from kinegrove.edge.skeleton import UPPER_BODY, WHOLE_BODY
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
LEGS = np.array([(0.2, 1.45), (-0.2, 1.45), (0.2, 2.05), (-0.2, 2.05)])


def make_distances(space):
    """For a whole body, if the space has room for it."""
    patches = [Patch(*np.array([[length], [0], [0]], np.float32), 0) for length in (0.85, 0.4, 0.4, 0.4, 0.6, 0.6)]
    return PartDistances(WHOLE_BODY if space.drop else UPPER_BODY, space, patches)


def make_view(rng, distances, count, lead=1.0):
    """Each part's first state is the true one, and its score is `lead` logits better on average."""
    joints = np.vstack([STANDING, LEGS])[: len(distances.skeleton.joints)]
    joints = joints + rng.normal(size=joints.shape) * 0.04
    view = View(0, 0, {}, joints, np.zeros(len(joints), bool))
    for part, ends in enumerate(distances.skeleton.sticks(joints)):
        guesses = [ends, *(ends + rng.normal(size=(count - 1, 2, 2)) * 0.2)]
        view.states.append(np.concatenate([distances.nearest(part, own) for own in guesses]))
        view.scores.append((UNIT * (rng.normal(size=count) + lead * (np.arange(count) == 0))).astype(np.int16))
    return view


def whole(joints):
    """With unlabelled legs, if it has none."""
    return np.vstack([joints, np.full((len(WHOLE_BODY.joints) - len(joints), 2), np.nan)])


def make_picture(people, path=Path("people.png"), size=(640, 480), crowd=()):
    """`people` lists joints in pixels, NaN where unlabelled. `crowd` lists the numbers of those who are crowds."""
    joints = np.array(list(map(whole, people)), np.float32)
    keypoints = np.dstack([np.nan_to_num(joints), np.isfinite(joints[..., 0])])
    boxes, numbers = np.hstack([np.nanmin(joints, axis=1), np.nanmax(joints, axis=1)]), np.arange(len(joints))
    return Picture(path, path.name, size, boxes, 0 * numbers, np.isin(numbers, crowd), keypoints)
