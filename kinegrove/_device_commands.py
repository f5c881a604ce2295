"""The commands that need only a bundle: run, bench and inspect."""

import json
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edge.container import VERSION
from edge.errors import InputError
from edge.pipeline import Pipeline
from firmware_runner import loop
from firmware_runner.bench import looped, star_jumps
from firmware_runner.fps_log import FpsLog, readable
from firmware_runner.sinks import Sink
from firmware_runner.sinks.json_lines import JsonLinesSink
from firmware_runner.video import read_frames
from kinegrove._outputs import check_outputs
from kinegrove._runtime import load_bundle


class _Terminated(KeyboardInterrupt):
    """SIGTERM is how a headless job is asked to stop. It ends the stream as Ctrl-C does, but is no failure."""


def _terminate(*_: object) -> None:
    raise _Terminated


def _pipeline(
    model: Path, tasks: list[str] | None, log: FpsLog, min_height: float | None, threshold: float | None
) -> Pipeline:
    pipeline = Pipeline(load_bundle(model), tasks, log.timer.lap, min_height, threshold)
    if (min_height, threshold) != (None, None) and not pipeline.detects:
        raise InputError("--min-height and --threshold are for detection. Add --tasks detector or pose, or drop them.")
    return pipeline.bind()


def run(
    source: str,
    model: Path,
    tasks: list[str] | None,
    output: Path | None,
    log: Path | None,
    save_video: Path | None,
    min_height: float | None,
    threshold: float | None,
) -> None:
    output = None if output == Path("-") else output
    check_outputs([Path("/dev/stdin" if source == "-" else source), model], [output, log], save_video)
    fps_log = FpsLog(log)
    pipeline = _pipeline(model, tasks, fps_log, min_height, threshold)
    sinks: list[Sink] = [JsonLinesSink(output)]
    if save_video:
        if not find_spec("cv2"):
            pip = f"{shlex.quote(sys.executable)} -m pip"
            raise InputError(f"--save-video needs OpenCV. Run: {pip} install opencv-python-headless")
        from firmware_runner.sinks.annotated_video import AnnotatedVideoSink

        sinks.append(AnnotatedVideoSink(save_video))
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        with suppress(_Terminated):
            loop.run(read_frames(source, grey=not (save_video or pipeline.uses_colour)), pipeline, sinks, fps_log)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def bench(source: str | None, model: Path, tasks: list[str] | None, min_height: float | None, as_json: bool) -> None:
    log = FpsLog(silent=True)
    pipeline = _pipeline(model, tasks, log, min_height, None)
    if source is None:
        frames = looped(star_jumps().copy)
    else:
        play = partial(read_frames, source, grey=not pipeline.uses_colour)
        frames = looped(play) if Path(source).is_file() else play()  # A pipe can be read only once.
    record = loop.run(frames, pipeline, [], log)
    print(json.dumps(record) if as_json else readable(record).replace(" | ", "\n"))


def _outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and len(indent) < 8 and any(isinstance(each, dict) for each in value.values()):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        elif key != "confusion":
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"


def inspect(model: Path, size: tuple[int, int], as_json: bool) -> None:
    bundle = load_bundle(model)
    record = {
        "path": str(model),
        "bytes": model.stat().st_size,
        "format_version": VERSION,
        "frame_size": list(size),
        "tasks": {
            task: {**each.describe(), "working_bytes": Pipeline(bundle, task).working_bytes((size[1], size[0], 3))}
            for task, each in bundle.models.items()
        },
        "provenance": bundle.provenance,
    }
    print(json.dumps(record) if as_json else "\n".join(_outline(record)))
