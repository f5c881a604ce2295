"""The command `record`."""

import math
import os
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path

from kinegrove._cli.run_options import SOURCE_HELP, add_options
from kinegrove.edge.errors import InputError
from kinegrove.edge.region import Region
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.live.service import ends_on_sigterm
from kinegrove.firmware_runner.record.folder import class_folder
from kinegrove.firmware_runner.record.recorder import Recorder
from kinegrove.firmware_runner.sources.opening import live_source, shown

PATIENCE = 1.0  # Seconds. A take is worth more whole than prompt.
SHORTEST_TAKE = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help=SOURCE_HELP)
    add("--label", required=True, metavar="NAME", help="the action, or background")
    add("-o", "--output", type=Path, required=True, metavar="DATA", help="the folder of all classes")
    add("--takes", type=int, default=5, metavar="N", help="default: 5")
    add("--seconds", type=float, default=3.0, metavar="S", help="the length of a take (3)")
    add("--countdown", type=float, default=3.0, metavar="S", help="the wait before each (3)")
    add_options(parser, "size", "fps", "fingerprint", "roi")


def main(
    source: str,
    label: str,
    output: Path,
    takes: int,
    seconds: float,
    countdown: float,
    size: tuple[int, int] | None,
    fps: float | None,
    fingerprint: str | None,
    roi: tuple[int, int, int, int] | None,
) -> None:
    if takes < 1:
        raise InputError(f"--takes {takes} records nothing. Give 1 or more.")
    if not SHORTEST_TAKE <= seconds < math.inf:
        raise InputError(f"--seconds {seconds:g} is no length for a take. Give {SHORTEST_TAKE:g} or more.")
    if not 0 <= countdown < math.inf:
        raise InputError(f"--countdown {countdown:g} is no time to wait. Give 0 or more seconds.")
    camera = live_source(source, grey=False, patience=PATIENCE, live=True, size=size, fps=fps, fingerprint=fingerprint)
    assert camera
    folder = class_folder(output, label)
    recorder = Recorder(camera, shown(source), os.path.isfile(source), folder, Region(Layout(roi)))  # noqa: PTH113
    with ends_on_sigterm(), closing(camera):
        camera.open()
        recorder.record(takes, seconds, countdown)
