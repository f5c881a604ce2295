"""What to train: the two presets, and the settings that a user may change.

On the development data, none of these beat the spread between seeds: more planes (gradients, background difference,
motion history, mean flow), tests across two planes, twice the trees or points, logistic and kernel heads, histograms
for each third of the second, and blurring noisy frames. Many shallow HSRM trees beat a few deep ones.

Against untaught motion, teaching clutter as an even share of every class did far worse than an output of its own, and
clips turned on their side added little. Distance from a class's mean did worse than its subspace, and distance from its
nearest snippet no better. For finding passers-by, rounds of ridge regression often settled on the wrong actor.

With arcs of 9, no choice that the chapter leaves open took `paper` much past 50% on UT-Interaction's set 1: 40 to 240
rows, raw counts in BOST, 2 to 32 codewords in HSRM, other relations, or more features at a node of the forest head.
Arcs of 6 gain over 10 points from 180 rows up, and those of 5 less.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files.settings import SWITCH, Setting, is_number, read_settings


@dataclass(frozen=True)
class Recipe:
    preset: str
    features: FeatureSettings
    trees: int
    depth: int  # Tests on the way to a leaf.
    bootstrap: float  # The cuboids that a tree draws, as a share of those that it has.
    linear_heads: bool
    clutter: int  # The drawn films that are learned as none of the classes.
    mirror: bool | None  # None leaves it to the data.
    zoom: tuple[float, float]  # The sizes at which people are shown, against their size in the clips.
    tempo: float  # Clips are played up to this many times faster or slower.
    contrast: tuple[float, float]  # Factors on every grey level's distance from mid-grey.
    directional: frozenset[str] = frozenset()  # The classes that the data has shown must not be mirrored.


DEFAULT = Recipe(
    preset="default",
    features=FeatureSettings(
        rate=25,
        rows=96,
        columns=128,
        actor_size=58,
        over_noise=20,
        arc=9,
        space_threshold=8,
        time_threshold=8,
        points=40,
        motion_planes=1,
        reach=28,
        history=11,
        snippet=25,
        hop=4,
        least_points=20,
        least_frames=8,
        least_contrast=26,
        least_travel=170,
        prior_points=30,
        band_depth=5,
        pair_points=4,
        pair_trees=15,
        pair_depth=3,
        overlap=4,
        before=15,
        near=15,
        far=60,
    ),
    trees=15,
    depth=7,
    bootstrap=1.0,
    linear_heads=True,
    clutter=90,
    mirror=None,
    zoom=(0.7, 1.35),
    tempo=1.15,
    contrast=(0.5, 1.5),
)

PAPER = Recipe(
    preset="paper",
    features=FeatureSettings(
        # As the chapter states them.
        rate=30,
        snippet=30,
        hop=5,
        space_threshold=35,
        time_threshold=50,
        motion_planes=0,
        reach=4,
        history=2,
        pair_trees=15,
        # It has no actors, bands or prior, and no limit on points: these are as near to none as a bundle allows.
        columns=0,
        actor_size=0,
        band_depth=0,
        prior_points=0,
        over_noise=10,
        points=256,
        pair_points=16,
        # Only a snippet that is all but empty is idle.
        least_points=3,
        least_frames=3,
        least_contrast=16,
        least_travel=0,
        # Chosen on UT-Interaction's set 1.
        rows=180,
        arc=6,
        pair_depth=4,
        overlap=4,
        before=30,
        near=33,
        far=180,
    ),
    trees=15,
    depth=7,  # The chapter's depth of 8 counts the leaves, as its 127 codewords a tree show.
    bootstrap=0.7,
    linear_heads=False,
    clutter=0,
    mirror=False,
    zoom=(1.0, 1.0),
    tempo=1.0,
    contrast=(1.0, 1.0),
)

PRESETS = {recipe.preset: recipe for recipe in (DEFAULT, PAPER)}


SETTINGS: dict[str, Setting] = {
    "mirror": SWITCH,
    "zoom": (
        lambda value: (
            isinstance(value, list) and len(value) == 2 and is_number(value[0], 0.3, 1) and is_number(value[1], 1, 3)
        ),
        "two numbers, from 0.3 to 1 and from 1 to 3, such as [0.8, 1.2]",
    ),
    "snippet_seconds": (lambda value: is_number(value, 0.5, 8), "a number from 0.5 to 8"),
    "trees": (lambda value: type(value) is int and 1 <= value <= 64, "a whole number from 1 to 64"),
}


def load_recipe(preset: str, config: Path | None) -> Recipe:
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    recipe = PRESETS[preset]
    settings = read_settings(config, SETTINGS)
    features, trees = recipe.features, settings.get("trees", recipe.trees)
    snippet = round(settings.get("snippet_seconds", features.snippet_seconds) * features.rate)
    low, high = settings.get("zoom", recipe.zoom)
    return replace(
        recipe,
        features=replace(features, snippet=snippet, pair_trees=min(features.pair_trees, trees)),
        trees=trees,
        mirror=settings.get("mirror", recipe.mirror),
        zoom=(float(low), float(high)),
    )
