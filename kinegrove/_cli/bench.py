"""The command `bench`."""

import json
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from kinegrove._cli.run_options import OPTIONS
from kinegrove._cli.shared import add_flags
from kinegrove._install import STARTER
from kinegrove._runtime import load_bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import Options, Pipeline
from kinegrove.edge.tasks import POSE
from kinegrove.firmware_runner import loop
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sources.drawn import looped, star_jumps
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog, readable
from kinegrove.firmware_runner.video.reading import read_frames


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="a video (default: a drawn figure at 640x480)")
    parser.add_argument("--model", type=Path, default=STARTER, help=OPTIONS["model"].help)
    add_flags(parser, "tasks", "min_height", "fps", "json")


def main(
    source: str | None, model: Path, tasks: list[str] | None, min_height: float | None, fps: float | None, as_json: bool
) -> None:
    log = FpsLog(silent=True)
    pipeline = Pipeline(load_bundle(model), tasks, log.timer.lap, Options(min_height)).bind()
    if min_height is not None and not pipeline.uses("min_height"):
        raise InputError("--min-height is for detection. Add --tasks detector or pose, or drop it.")
    if source is None and fps:
        raise InputError("--fps is the rate of a SOURCE. Give one, or drop it.")
    if source is None and POSE.name in pipeline.tasks:
        say("the drawn figure is no person, so this times only the search for people. Give a SOURCE with some.")
    if source is None:
        frames = looped(star_jumps().copy)
    else:
        play = partial(read_frames, source, grey=not pipeline.uses_colour, fps=fps)
        frames = looped(play) if Path(source).is_file() else play()  # A pipe can be read only once.
    record = loop.run(frames, pipeline, [], log)
    print(json.dumps(record) if as_json else readable(record).replace(" | ", "\n"))
