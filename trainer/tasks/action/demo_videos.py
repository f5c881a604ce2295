"""The demo's videos, which need no download: clips to learn from, and a scene of several people to run on."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from kinegrove.edge.results import IDLE
from kinegrove.trainer.tasks.action.figures import ACTIONS, RATE, SIZE, Figure, Image, Part, draw_clip, draw_room, film

PEOPLE = 5
SCENE_SIZE = 800, 288
# It is taller than a person, since the box of one who waves ends at the shoulders.
ZONES = {"door": [(620, 56), (780, 56), (780, 266), (620, 266)]}

_SEED = 1000  # A data set's people are seeded from 0.
# Each one's shirt, height, row, first column and script.
_CAST = (
    (2, 140, 256, 70, [(IDLE, 0.6), ("squat", 7.4), (IDLE, 2.0)]),
    (3, 132, 244, 232, [(IDLE, 2.4), ("jump", 5.2), (IDLE, 2.4)]),
    (1, 144, 260, 366, [(IDLE, 4.6), ("walk", 2.8), (IDLE, 2.6)]),
    (0, 136, 246, 504, [(IDLE, 0.6), ("walk", 3.2), ("wave", 4.2), (IDLE, 2.0)]),
)


def data_set_rows(people: int = PEOPLE) -> list[tuple[str, str, str]]:
    """Those of clips.csv, with its header."""
    groups = [f"person{person + 1}" for person in range(people)]
    return [("path", "label", "group"), *((f"{each}/{group}.mp4", each, group) for each in ACTIONS for group in groups)]


def write_data_set(folder: Path, people: int = PEOPLE, seconds: float = 2.4) -> Path:
    """Write a folder of MP4 clips per action, and return the clips.csv that groups them by person."""
    rows = data_set_rows(people)
    for number, (path, action, _) in enumerate(rows[1:]):
        _encode(folder / path, draw_clip(action, number % people, seconds), SIZE)
    manifest = folder / "clips.csv"
    with manifest.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return manifest


def write_scene(path: Path) -> None:
    _encode(path, draw_scene(), SCENE_SIZE)


def draw_scene(seed: int = _SEED) -> Iterator[Image]:
    """10 s of four people from no data set. One squats, one jumps, one walks, and one walks to the door and waves."""
    rng = np.random.default_rng(seed)
    parts = [Part(Figure(rng, shirt, height, ground), script, x) for shirt, height, ground, x, script in _CAST]
    room = draw_room(rng, *SCENE_SIZE)
    _draw_door(room)
    return film(room, parts, rng)


def _draw_door(room: Image) -> None:
    """On the floor, which starts under the white skirting board."""
    floor = int(np.flatnonzero(room[:, 0].min(axis=1) > 228)[-1])
    cv2.rectangle(room, (656, 76), (744, floor), (240, 240, 240), cv2.FILLED)
    cv2.rectangle(room, (662, 82), (738, floor), (206, 196, 172), cv2.FILLED)
    for top, bottom in (92, 138), (150, floor - 12):
        cv2.rectangle(room, (673, top), (727, bottom), (190, 179, 154), 2)
    cv2.circle(room, (733, 146), 3, (120, 170, 200), cv2.FILLED, cv2.LINE_AA)


def _encode(path: Path, images: Iterable[Image], size: tuple[int, int]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path.absolute()), "w") as container:
        # One thread, so that the file does not depend on the number of cores.
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "crf": "23", "threads": "1"})
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420).astype(np.uint8, copy=False)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())
