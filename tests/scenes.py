"""Tiny moving scenes, in integers alone, so that every platform and library version draws the same pixels.

The frozen bundles' expected results rest on them: add scenes, but do not change these.
"""

import numpy as np

from kinegrove.edge.results import ActionResult, Poses
from tests.videos import write_video

MOVES = {"sweep": (1, 0), "bounce": (0, 1), "slant": (1, 1), "still": (0, 0)}


def wall(seed=0):
    """A (120, 160) grey background of blocks."""
    return np.random.RandomState(seed).randint(110, 190, (15, 20)).astype(np.uint8).repeat(8, 0).repeat(8, 1)


def scene(move, frames=50, seed=0, rate=25):
    """Grey frames in which a speckled block swings to and fro."""
    random = np.random.RandomState(seed)
    block = random.randint(0, 2, (8, 6)).astype(np.uint8).repeat(4, 0).repeat(4, 1) * 70 + 10
    left, top, period = random.randint(30, 70), random.randint(15, 40), random.randint(18, 25)
    across, down = MOVES[move]
    images = []
    for number in range(frames):
        offset = abs(100 * number // rate % (4 * period) - 2 * period) * 2 // 3
        image, x, y = wall(seed), left + across * offset, top + down * offset
        image[y : y + 32, x : x + 24] = block
        images.append(image)
    return images


def write_scenes(folder, moves=("sweep", "bounce", "slant"), groups=3):
    """A folder per class, and the clips.csv that groups them."""
    rows = ["path,label,group"]
    for move in moves:
        for seed in range(groups):
            write_video(folder / move / f"{seed}.mp4", scene(move, seed=seed))
            rows.append(f"{move}/{seed}.mp4,{move},block{seed}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv"


def play(pipeline, images, times=None, kind=ActionResult | Poses):
    """Every result of a `kind` from one stream, flushed too. Frames come at 25 a second unless `times` says."""
    times = np.arange(len(images)) / 25 if times is None else times
    pushed = [result for image, time in zip(images, times, strict=True) for result in pipeline.push(image, time)]
    return [result for result in pushed + pipeline.flush() if isinstance(result, kind)]


def clip_label(results):
    scored = [result.scores for result in results if result.scores]
    return max(scored[0], key=lambda name: sum(scores[name] for scores in scored)) if scored else "idle"
