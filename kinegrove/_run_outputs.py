"""The outputs of `run`: its sinks and its FPS log."""

import shlex
import socket
import sys
from importlib.util import find_spec
from pathlib import Path

from edge.errors import InputError
from edge.processor import IN_KIT
from firmware_runner.fps_log import FpsLog
from firmware_runner.sinks import Sink
from firmware_runner.sinks.json_lines import JsonLinesSink
from firmware_runner.status import Status
from kinegrove._outputs import check_outputs
from kinegrove._run_options import RunOptions

ROTATE_MB = 16


def _require(flag: str, module: str, package: str) -> None:
    if not find_spec(module):
        command = f"{shlex.quote(sys.executable)} -m pip install {package}"
        if IN_KIT and flag in ("--mqtt", "--metrics"):  # This way also works offline.
            command = f"sh install.sh --with {flag.removeprefix('--')}"
        raise InputError(f"{flag} needs another package. Run: {command}")


def _sinks(options: RunOptions, status: Status, rotate_bytes: int | None) -> list[Sink]:
    """Servers come first, so that a port that is taken costs no file."""
    sinks: list[Sink] = []
    if options.metrics is not None:
        _require("--metrics", "prometheus_client", "prometheus-client")
        from firmware_runner.sinks.metrics import MetricsSink

        sinks.append(MetricsSink(options.metrics, status))
    if options.preview is not None:
        from firmware_runner.sinks.preview import PreviewSink

        sinks.append(PreviewSink(options.preview, status))
    if options.mqtt is not None:
        _require("--mqtt", "paho", "paho-mqtt")
        from firmware_runner.sinks.mqtt import MqttSink

        sinks.append(MqttSink(options.mqtt, socket.gethostname() if options.name is None else options.name, status))
    sinks.append(JsonLinesSink(options.output, status, rotate_bytes=rotate_bytes, events_only=options.events_only))
    if options.save_video:
        _require("--save-video", "cv2", "opencv-python-headless")
        from firmware_runner.sinks.annotated_video import AnnotatedVideoSink

        sinks.append(AnnotatedVideoSink(options.save_video, live=rotate_bytes is not None))
    return sinks


def plan_outputs(options: RunOptions, tasks: tuple[str, ...], live: bool) -> tuple[list[Sink], FpsLog]:
    """Checks every path, and opens nothing."""
    inputs = Path("/dev/stdin" if options.source == "-" else options.source), options.model
    check_outputs(inputs, [options.output, options.log], options.save_video)
    if options.rotate_mb and not live:
        raise InputError("--rotate-mb is for cameras, since a file's results are kept whole. Add --live, or drop it.")
    rotate_bytes = round((options.rotate_mb or ROTATE_MB) * 2**20) if live else None
    log = FpsLog(options.log, rotate_bytes=rotate_bytes)
    log.status.tasks = tasks
    return _sinks(options, log.status, rotate_bytes), log
