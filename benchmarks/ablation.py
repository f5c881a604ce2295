"""Clip accuracy on UT-Interaction at each step from the `paper` preset to `default`.

A step keeps all those above it. Within each set, whole sequences are left out, and every model is trained, quantised
and scored as by `kinegrove crossval`, less its events. A clip's label is the class with the highest sum of scores, or
in brackets the one that most snippets vote for, as in the chapter.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.tasks.action.accuracy import summarise
from kinegrove.trainer.tasks.action.checks import checked_features
from kinegrove.trainer.tasks.action.classifier import fit_classifiers, without_events
from kinegrove.trainer.tasks.action.crossval import count_folds, split_folds
from kinegrove.trainer.tasks.action.dataset import load_clips
from kinegrove.trainer.tasks.action.evaluate import score_clips
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER, Recipe


def with_default(recipe: Recipe, *features: str) -> Recipe:
    """The recipe, with the values that `default` has for those of its feature settings."""
    values = {name: getattr(DEFAULT.features, name) for name in features}
    return replace(recipe, features=replace(recipe.features, **values))


def steps() -> Iterator[tuple[str, Recipe]]:
    yield "`paper`", (recipe := PAPER)
    recipe = with_default(recipe, "arc", "space_threshold", "time_threshold", "points")
    yield "VFAST arcs of 9, thresholds of 8 and the best 40 points", recipe
    recipe = with_default(recipe, "motion_planes")
    yield "tests read change and optical flow", recipe
    recipe = with_default(recipe, "reach", "history")
    yield "tests reach 56 pixels, and 11 frames back", recipe
    recipe = replace(with_default(recipe, "pair_points", "pair_depth"), linear_heads=True)
    yield "ridge heads, fused by likelihood; a smaller HSRM", recipe
    recipe = replace(recipe, features=DEFAULT.features, bootstrap=DEFAULT.bootstrap)
    yield "a window for each actor, with `default`'s other settings", recipe
    yield "augmentation and clutter: `default`", DEFAULT


def accuracy(manifest: Path, recipe: Recipe, folds: int, seed: int, jobs: int | None) -> dict[str, float]:
    """The share of clips that are right: by each head, fused, and by vote."""
    with start_workers(jobs) as workers:
        extracted, tallies = checked_features(load_clips([manifest]), [], recipe, seed, workers), []
        clips = [each.clip for each in extracted.clips]
        classes = sorted({clip.label for clip in clips})
        for known, held_out in split_folds(extracted, count_folds(clips, folds)):
            model = without_events(fit_classifiers(known, classes, workers).whole, classes)
            tallies += score_clips(model, held_out, workers)
        shares: dict[str, float] = summarise(tallies, classes)["clip_accuracy"]
        workers.say(f"{manifest}: {shares}")
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("--folds", type=int, default=5, help="10 leaves out one sequence at a time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    manifests = [options.data / f"ut-interaction/set{number}.csv" for number in (1, 2)]
    print("| Step | Set 1 | Set 2 |\n|---|---|---|")
    for name, recipe in steps():
        scores = (accuracy(each, recipe, options.folds, options.seed, options.jobs) for each in manifests)
        cells = [f"{100 * each['fused']:.1f} ({100 * each['vote']:.1f})" for each in scores]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
