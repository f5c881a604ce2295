"""Leave-one-group-out accuracy through exported bundles, also with people smaller and larger than filmed."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from firmware_runner.video import Frame
from trainer.action.accuracy import ClipTally, summarise
from trainer.action.crossval import count_folds, fold_models
from trainer.action.dataset import Clip, load_clips
from trainer.action.evaluate import score_clips
from trainer.action.recipe import PRESETS
from trainer.action.views import read_clip
from trainer.workers import start_workers

SIZES = (1.0, 0.6, 1.5)


def resized(size: float, clip: Clip) -> Iterator[Frame]:
    """The clip as a camera farther or nearer would frame it, at the same frame size.

    A smaller scene is surrounded by a still mirror image of its background. A larger one is cropped round
    the centre of all its motion, so that people can leave the frame or lose their feet.
    """
    frames = list(read_clip(clip))
    if size == 1:
        yield from frames
        return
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Data | Size | Clip: BOST, HSRM, fused, vote | Snippet: BOST, HSRM, fused | Idle | Unknown | ECE |")
    for manifest in options.manifests:
        clips = load_clips([manifest])
        tallies: dict[float, list[ClipTally]] = {size: [] for size in SIZES}
        with start_workers(None) as workers:
            folds = count_folds(clips, None)
            for model, held_out in fold_models(clips, folds, PRESETS[options.preset], options.seed, workers):
                for size in SIZES:
                    tallies[size] += score_clips(model, held_out, workers, partial(resized, size))
        for size in SIZES:
            summary = summarise(tallies[size], model.classes)
            cells = [f"{manifest.parent.name}/{manifest.stem}", str(size)]
            for unit in ("clip_accuracy", "snippet_accuracy"):
                cells.append(", ".join(f"{100 * share:.1f}" for share in summary[unit].values()))
            cells += [f"{summary[key]:.3f}" for key in ("idle_share", "unknown_share", "calibration_error")]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
