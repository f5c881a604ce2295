"""The pictures that the starter's detector and its pose model both take from the data sets."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import cv2

from kinegrove import read_frames


def video_frames(root: Path, sets: Mapping[str, tuple[int, int]], scratch: Path) -> Iterator[Path]:
    """Saved in `scratch`. Each of the `sets` has the frames from one taken to the next, and the most from a video."""
    for name, (step, most) in sets.items():
        for video in sorted(each for each in (root / name).rglob("*") if each.suffix in (".avi", ".mp4")):
            for number, frame in enumerate(islice(read_frames(video), step // 2, step * most, step)):
                path = scratch / f"{name}-{video.parent.name}-{video.stem}-{number}.png"
                cv2.imwrite(str(path), frame.image)
                yield path


def things(root: Path) -> list[Path]:
    """MSRC's training photos of cars, signs, chairs, animals and trees. One of a face or a body is left out."""
    rows = [line.split(",", 1) for line in (root / "msrc/train_tags.csv").read_text().splitlines()[1:]]
    names = {name for name, _ in rows} - {name for name, tags in rows if "face" in tags or "body" in tags}
    return [root / "msrc" / name for name in sorted(names)]
