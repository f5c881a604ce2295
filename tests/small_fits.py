"""Makes models cheap to fit, for tests that ask nothing of their accuracy.

Every step still runs, with fewer draws and fewer features to choose from. All of that is settled before a job is
sent, so a cluster's workers need no patch.
"""

from dataclasses import replace

from kinegrove.trainer.learn.boosting import boost
from kinegrove.trainer.tasks.action import recipe as action_recipe
from kinegrove.trainer.tasks.detect import cascade, masks, rescorer
from kinegrove.trainer.tasks.detect.sampler import Sampler
from kinegrove.trainer.tasks.pose import detectors, views, weights
from kinegrove.trainer.tasks.pose.recipe import PRESETS


def little_clutter(patch):
    """For actions. With a few short clips, the drawn clutter is most of the work."""
    patch.setitem(action_recipe.PRESETS, "default", replace(action_recipe.DEFAULT, clutter=12))


def narrow_boost(cells, targets, row_weights, pairs, plan, *rest):
    return boost(cells, targets, row_weights, pairs, replace(plan, features=32, rows=1024), *rest)


def narrow_trees(patch):
    for module in (cascade, rescorer, masks, detectors):
        patch.setattr(module, "boost", narrow_boost)


def rough_detectors(patch):
    """For a test that does not depend on what a detector finds."""

    def draw(sampler, stage, extract, occupied, empty=0):
        return real(sampler, stage, extract, min(occupied, 100), empty // 8)

    narrow_trees(patch)
    patch.setattr(cascade, "ROUNDS", (32, 64))
    real = Sampler.__call__
    patch.setattr(Sampler, "__call__", draw)


def rough_fits(patch):
    """Smaller still, for a test that only compares two fits."""
    rough_detectors(patch)
    stages = tuple(stage._replace(trees=(4, 4, 8, 8, 8, 8)) for stage in PRESETS["default"].stages)
    patch.setitem(PRESETS, "default", replace(PRESETS["default"], stages=stages))
    patch.setattr(views, "MOST_VIEWS", 4)
    patch.setattr(masks, "VIEWS_EACH", 2)
    patch.setattr(masks, "STAGES", 2)
    patch.setattr(weights, "STEPS", 50)
