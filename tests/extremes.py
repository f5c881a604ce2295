"""Action models at the limits of the format, and awkward frames. Run as a program, with numba's bounds checks on."""

import math
from collections import Counter
from dataclasses import asdict, fields

import numpy as np

from kinegrove._install import STARTER
from kinegrove.edge.action.actors import MAX_ACTORS
from kinegrove.edge.action.bands import band_bins
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import ActionResult
from tests.yards import yard

RANGES = {each.name: each.metadata["range"] for each in fields(FeatureSettings)}
EAGER = {"least_points": 1, "least_frames": 1, "least_contrast": 0, "least_travel": 0}
WINDOWS = [(32, 32, 16), (32, 32, 31), (32, 960, 16), (34, 38, 17), (96, 128, 58), (402, 402, 400), (32, 0, 0)]
SIZES = [(1, 1), (8, 8), (3, 5000), (5000, 3), (27, 29), (31, 33), (241, 323), (481, 643), (17, 8192), (115, 8192)]
SIZES += [(8192, 115), (723, 1283)]
EDGES = [(0, 0), (1, 1), (0.5, 0), (0, 0.6), (1, 0.3), (0.4, 1)]
CROWD = [(x / 12, y / 6) for x in range(1, 12, 2) for y in (1, 3, 5)]


def stumps(trees, features, rng):
    nodes = [[rng.integers(features), 0, -1, -2] for _ in range(trees)]
    return {"nodes": np.array(nodes, np.int16), "roots": np.arange(trees + 1, dtype=np.int32)}


def action_section(settings, trees, rng, clutter=1, forest=False, judge="familiarity"):
    """Three classes, with tables that suit the `settings` and hold only the ends of their ranges."""

    def ends(dtype, *shape):
        return rng.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), shape)

    def floats(low, high, *shape):
        return rng.choice(np.float32([low, high]), shape)

    def linear(bins):
        scales, biases = floats(1e-6, 1e30, outputs), floats(-1e30, 0, outputs)
        return {"kind": "linear", "weights": ends(np.int8, outputs, bins), "scales": scales, "biases": biases}

    reach, outputs, bands = (-settings.reach, settings.reach), 3 + clutter, band_bins(settings, trees)
    limits = (0, 2 * settings.motion_planes), reach, reach, (-settings.history, 3), (-128, 127)
    probes = np.stack([rng.choice(each, (trees, 2)) for each in limits], axis=-1).astype(np.int8)
    posteriors = {"kind": "forest", "posteriors": ends(np.uint8, 8, outputs)}
    judges = {
        "familiarity": {
            "sharpening": 0.1,
            "means": ends(np.uint8, 3, bands),
            "axes": ends(np.int8, 3, 32, bands),
            "scales": floats(0, 1, 3, 32),
            "typical": floats(1, 1e6, 3),
        },
        "novelty": {"sharpening": 0.1, "limits": floats(0.011, 100, 3)},
    }
    return {
        "classes": ["a", "b", "c"],
        "settings": asdict(settings),
        "textons": {**stumps(trees, trees, rng), "probes": probes},
        "bost": posteriors | stumps(4, 2 * trees + bands, rng) if forest else linear(2 * trees + bands),
        "hsrm": linear(len(pair_bins(settings, distinct=True))),
        "clutter": clutter,
        "fusion": {"alphas": floats(0, 1, outputs), "sharpness": 20.0, "threshold": 0.0},
        "events": {"thresholds": floats(-10, 10, 3), "durations": floats(0, 3600, 3)},
        **({judge: judges[judge]} if judge else {}),
    }


def bundle_of(section):
    return Bundle.check({"provenance": {}, "tasks": {"action": section}}, "file")


def extreme_section(rng):
    trees, window = int(rng.choice([1, 64])), WINDOWS[rng.integers(len(WINDOWS))]
    chosen = {name: int(rng.choice(own)) for name, own in RANGES.items()} | EAGER
    chosen |= dict(zip(("rows", "columns", "actor_size"), window, strict=True))
    chosen |= {"space_threshold": 0, "time_threshold": 0, "pair_trees": min(trees, 8), "hop": int(rng.choice([1, 7]))}
    judge = ["novelty", None, "familiarity", "familiarity"][rng.integers(4 if chosen["band_depth"] else 2)]
    return action_section(FeatureSettings(**chosen), trees, rng, int(rng.integers(2)), rng.integers(2), judge)


def run(bundle, images, rate=25):
    """Checks every result, and returns the most actors that one had."""
    pipeline, most = Pipeline(bundle, "action"), 0
    results = [result for number, image in enumerate(images) for result in pipeline.push(image, number / rate)]
    rows, columns = np.max([image.shape[:2] for image in images], axis=0) + 1e-6
    for result in results + pipeline.flush():
        actors = [result]
        if isinstance(result, ActionResult):
            assert not result.scores or math.isclose(sum(result.scores.values()), 1), result
            actors, most = result.actors, max(most, len(result.actors))
        for left, top, right, bottom in (each.xyxy for each in actors):
            assert 0 <= left <= right <= columns and 0 <= top <= bottom <= rows, result
    return most


def layouts(image):
    """The same picture as BGR, with gaps, reversed in memory and read-only."""
    frozen = image.copy()
    frozen.flags.writeable = False
    return np.dstack([image] * 3), image.repeat(2, 1)[:, ::2], np.asfortranarray(image), frozen


def main(rounds=30):
    starter, rng, outcomes = Bundle.load(STARTER), np.random.default_rng(0), Counter()
    for size in SIZES:
        images = yard(size, 24, EDGES)
        outcomes["sizes"] += bool(run(starter, images))
        run(starter, [layouts(image)[number % 4] for number, image in enumerate(images)])
    for sizes in ([(240, 320), (480, 640), (121, 161)], [(30, 40), (721, 961), (3, 4)], [(3, 5000), (1, 8192), (9, 9)]):
        films = [yard(size, 24, EDGES) for size in sizes]
        run(starter, [films[number // 8][number] for number in range(24)])
    for rate in (0.6, 5, 240):
        run(starter, yard(movers=EDGES), rate)
    assert run(starter, yard((480, 960), 40, CROWD, snow=False)) == MAX_ACTORS
    images = yard((60, 80), 32, EDGES[:3], snow=False)
    for _ in range(rounds):
        try:
            bundle = bundle_of(extreme_section(rng))
        except InputError:
            continue
        outcomes["models"] += bool(run(bundle, images))
    print(outcomes["sizes"], outcomes["models"])


if __name__ == "__main__":
    main()
