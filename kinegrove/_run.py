"""The command `run`: builds a source, tasks and sinks from its options, and starts the loop that suits them."""

import signal
from pathlib import Path
from typing import Any

from edge.bundle import Bundle
from edge.errors import InputError
from edge.pipeline import Pipeline
from firmware_runner import loop
from firmware_runner.address import is_address
from firmware_runner.fps_log import FpsLog
from firmware_runner.frame_rate import RateCheck
from firmware_runner.pace import Pace
from firmware_runner.region import Region
from firmware_runner.service import Service, ends_on_sigterm, is_supervised
from firmware_runner.sinks import Sink
from firmware_runner.sources import LiveSource
from firmware_runner.sources.opening import live_source
from firmware_runner.status import SceneClasses
from firmware_runner.video import read_and_report
from kinegrove._run_options import RunOptions, gather
from kinegrove._run_outputs import plan_outputs
from kinegrove._runtime import load_bundle

PATIENCE = 0.25  # Seconds that a frame may wait for actions, which need them all, and networks deliver in bursts.


def _task_options(options: RunOptions) -> dict[str, Any]:
    return {"min_height": options.min_height, "threshold": options.threshold, "min_duration": options.min_duration}


def _check_use(options: RunOptions, pipeline: Pipeline) -> None:
    """Refuses options that would do nothing."""
    if options.name is not None and options.mqtt is None:
        raise InputError("--name is this camera's name in MQTT. Add --mqtt, or drop it.")
    if (options.min_height, options.threshold) != (None, None) and not pipeline.detects:
        raise InputError("--min-height and --threshold are for detection. Add --tasks detector or pose, or drop them.")
    if "action" not in pipeline.tasks:
        if options.events_only or options.min_duration is not None:
            raise InputError("--events-only and --min-duration are for actions. Add action to --tasks, or drop them.")
    elif options.max_fps:
        RateCheck().judge(options.max_fps, "Raise --max-fps.")


def _persists(options: RunOptions) -> bool:
    """Whether no exit may follow a log-in, since each restart would fail one more, until the account is locked."""
    return is_supervised() and is_address(options.source)


def run(config: Path | None, **flags: Any) -> None:
    run_with(gather(config, flags))


def run_with(options: RunOptions) -> None:
    bundle = load_bundle(options.model)
    plan = Pipeline(bundle, options.tasks, **_task_options(options))
    _check_use(options, plan)
    grey = not (options.save_video or options.preview or plan.uses_colour)
    tasks, patience = plan.tasks, PATIENCE if "action" in plan.tasks else 0.0
    source = live_source(
        options.source,
        grey=grey,
        patience=patience,
        live=options.live,
        loop=options.loop,
        size=options.size,
        fps=options.fps,
        fingerprint=options.fingerprint,
        persists=_persists(options),
    )
    sinks, log = plan_outputs(options, tasks, live=source is not None)
    if source is None:
        _run_on_recording(options, bundle, grey, sinks, log)
    else:
        del bundle, plan  # Or they would outlive every reload.
        _run_live(options, source, sinks, log)


def _run_on_recording(options: RunOptions, bundle: Bundle, grey: bool, sinks: list[Sink], log: FpsLog) -> None:
    pipeline = Pipeline(bundle, log.status.tasks, log.timer.lap, **_task_options(options)).bind()
    log.status.labels, log.status.classes = pipeline.event_labels, SceneClasses.of(bundle, pipeline)
    recording = read_and_report(options.source, grey=grey, fps=options.fps, actions="action" in pipeline.tasks)
    frames = loop.paced(recording, Pace(options.max_fps), log.status)
    with ends_on_sigterm():
        loop.run(frames, pipeline, sinks, log, Region(options.roi))


def _run_live(options: RunOptions, source: LiveSource, sinks: list[Sink], log: FpsLog) -> None:
    from firmware_runner.live_loop import LiveLoop
    from firmware_runner.watcher import Watcher

    def load() -> Watcher:
        return Watcher(load_bundle(options.model), log.status.tasks, log.timer, **_task_options(options))

    with Service() as service:
        LiveLoop(source, load, sinks, log, Region(options.roi), Pace(options.max_fps), _persists(options)).run(service)
    if service.stop == signal.SIGINT:
        raise KeyboardInterrupt
