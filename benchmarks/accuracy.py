"""Leave-one-group-out accuracy through exported bundles, also with people resized and with frames dropped."""

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from kinegrove.edge.action.model import ActionModel
from kinegrove.firmware_runner.video.reading import Frame
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.tasks.action.accuracy import ClipTally, summarise
from kinegrove.trainer.tasks.action.checks import checked_features
from kinegrove.trainer.tasks.action.crossval import count_folds, fold_models
from kinegrove.trainer.tasks.action.dataset import Clip, load_clips
from kinegrove.trainer.tasks.action.evaluate import Reader, score_clips
from kinegrove.trainer.tasks.action.event_runs import event_starts
from kinegrove.trainer.tasks.action.recipe import PRESETS
from kinegrove.trainer.tasks.action.views import read_clip


def resized(size: float, clip: Clip) -> Iterator[Frame]:
    """The clip as a camera farther or nearer would frame it, at the same frame size.

    A smaller scene is surrounded by a still mirror image of its background. A larger one is cropped round
    the centre of all its motion, so that people can leave the frame or lose their feet.
    """
    frames = list(read_clip(clip))
    video = np.array([frame.image for frame in frames])
    background = np.median(video, axis=0).astype(np.uint8)
    extent = np.array(background.shape[::-1])
    centre = extent / 2
    if size > 1:
        moved = np.argwhere(np.abs(video.astype(np.int16) - background) > 30)[:, :0:-1]
        centre = np.clip(moved.mean(axis=0), extent / 2 / size, extent - extent / 2 / size)
    warp = np.column_stack([size * np.eye(2), extent / 2 - size * centre])
    surround = cv2.warpAffine(background, warp, extent.tolist(), borderMode=cv2.BORDER_REFLECT)
    for frame in frames:
        image = cv2.warpAffine(frame.image, warp, extent.tolist(), surround.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        yield Frame(np.asarray(image, np.uint8), frame.time)


def one_in(step: int, clip: Clip) -> Iterator[Frame]:
    return islice(read_clip(clip), 0, None, step)


def a_random_third(clip: Clip) -> Iterator[Frame]:
    rng = np.random.default_rng(list(clip.path.name.encode()))
    return (frame for frame in read_clip(clip) if rng.random() < 1 / 3)


CONDITIONS: dict[str, Reader] = {
    "as filmed": read_clip,
    "person at 0.6x": partial(resized, 0.6),
    "person at 1.5x": partial(resized, 1.5),
    "1 frame in 2 kept": partial(one_in, 2),
    "1 frame in 3 kept": partial(one_in, 3),
    "a random third kept": a_random_third,
}


def gives_one_right_event(model: ActionModel, clip: Clip, read: Reader) -> bool:
    return [event.label for event in event_starts(model, read(clip))[0]] == [clip.label]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    print("| Data | Video | Clip: BOST, HSRM, fused, vote | Snippet: BOST, HSRM, fused | Idle | Unknown | ECE", end="")
    print(" | One right event | The other clips |")
    for manifest in options.manifests:
        clips = load_clips([manifest])
        tallies: dict[str, list[ClipTally]] = {name: [] for name in CONDITIONS}
        failed: dict[str, Counter[str]] = {name: Counter() for name in CONDITIONS}
        with start_workers(options.jobs) as workers:
            recipe = PRESETS[options.preset]
            extracted = checked_features(clips, [], recipe, options.seed, workers)
            for model, held_out in fold_models(extracted, count_folds(clips, None), workers):
                for name, read in CONDITIONS.items():
                    tallies[name] += score_clips(model, held_out, workers, read)
                    failed[name].update(clip.label for clip in held_out if not gives_one_right_event(model, clip, read))
        for name in CONDITIONS:
            summary = summarise(tallies[name], model.classes)
            cells = [f"{manifest.parent.name}/{manifest.stem}", name]
            for unit in ("clip_accuracy", "snippet_accuracy"):
                cells.append(", ".join(f"{100 * share:.1f}" for share in summary[unit].values()))
            cells += [f"{summary[key]:.3f}" for key in ("idle_share", "unknown_share", "calibration_error")]
            cells.append(f"{100 - 100 * failed[name].total() / len(clips):.1f}")
            cells.append(", ".join(f"{label} {count}" for label, count in failed[name].most_common()))
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
