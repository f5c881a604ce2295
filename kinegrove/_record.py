"""The record command."""

import math
import os
from contextlib import closing
from pathlib import Path

from edge.errors import InputError
from firmware_runner.record_folder import class_folder
from firmware_runner.recorder import Recorder
from firmware_runner.region import Region
from firmware_runner.service import ends_on_sigterm
from firmware_runner.sources.opening import live_source, shown

PATIENCE = 1.0  # Seconds. A take is worth more whole than prompt.
SHORTEST_TAKE = 0.5


def record(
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
    recorder = Recorder(camera, shown(source), os.path.isfile(source), folder, Region(roi))  # noqa: PTH113
    with ends_on_sigterm(), closing(camera):
        camera.open()
        recorder.record(takes, seconds, countdown)
