"""The command `bench`."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic

from kinegrove._cli.run_options import OPTIONS
from kinegrove._cli.shared import add_flags
from kinegrove._install import STARTER, PathLike, model_path
from kinegrove._runtime import load_bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import Options, Pipeline
from kinegrove.edge.tasks import POSE
from kinegrove.firmware_runner import loop
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sources.drawn import looped, star_jumps
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.sources.opening import live_source, shown
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog, readable
from kinegrove.firmware_runner.video.reading import Frame, read_frames

PATIENCE, GIVE_UP = 0.25, 10.0  # Seconds for which a frame may wait, and for which a camera's next is waited for.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a video or a camera (default: a drawn figure at 640x480)"
    )
    parser.add_argument("--model", default=STARTER, metavar="MODEL.kgb", help=OPTIONS["model"].help)
    add_flags(parser, "tasks", "min_height", "fps", "size", "fingerprint", "json")


def _watched(camera: Feed, name: str) -> Iterator[Frame]:
    def frames() -> Iterator[Frame]:
        deadline = monotonic() + GIVE_UP
        while monotonic() < deadline + camera.allowance:
            if frame := camera.take(0.5):
                yield frame
                deadline = monotonic() + GIVE_UP
        raise InputError(f"{name}: gave up after {GIVE_UP:g} s, as {camera.trouble}")

    with closing(camera):
        camera.open()
        yield from looped(frames)


def main(
    source: str | None,
    model: PathLike,
    tasks: list[str] | None,
    min_height: float | None,
    fps: float | None,
    as_json: bool,
    size: tuple[int, int] | None,
    fingerprint: str | None,
) -> None:
    log = FpsLog(silent=True)
    pipeline = Pipeline(load_bundle(model_path(model)), tasks, log.timer.lap, Options(min_height)).bind()
    if min_height is not None and not pipeline.uses("min_height"):
        raise InputError("--min-height is for detection. Add --tasks detector or pose, or drop it.")
    if source is None and fps:
        raise InputError("--fps is the rate of a SOURCE. Give one, or drop it.")
    if source is None and (size or fingerprint):
        raise InputError("--size and --fingerprint are for a camera. Give one as SOURCE, or drop them.")
    if source is None and POSE.name in pipeline.tasks:
        say("the drawn figure is no person, so this times only the search for people. Give a SOURCE with some.")
    grey = not pipeline.uses_colour
    if source is None:
        frames = looped(star_jumps().copy)
    elif camera := live_source(source, grey=grey, patience=PATIENCE, size=size, fps=fps, fingerprint=fingerprint):
        frames = _watched(camera, shown(source))
    else:
        play = partial(read_frames, source, grey=grey, fps=fps)
        frames = looped(play) if Path(source).is_file() else play()  # A pipe can be read only once.
    record = loop.run(frames, pipeline, [], log)
    print(json.dumps(record) if as_json else readable(record).replace(" | ", "\n"))
