"""The command `run`: builds a source, tasks and sinks from its options, and starts the loop that suits them."""

import signal
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove._cli.run_options import OPTIONS, SOURCE_HELP, RunOptions, add_options, layout_of, pipeline_options
from kinegrove._cli.run_outputs import plan_outputs
from kinegrove._cli.run_settings import gather
from kinegrove._runtime import chosen_tasks, load_bundle
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.pace import Pace
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.region import Region
from kinegrove.edge.tasks import DETECTOR, temporal
from kinegrove.firmware_runner import loop
from kinegrove.firmware_runner.live.service import Service, ends_on_sigterm, is_supervised
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.overlay.summaries import totals
from kinegrove.firmware_runner.sinks import Sink
from kinegrove.firmware_runner.sinks.pictures import Pictures
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.sources.opening import live_source
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog
from kinegrove.firmware_runner.telemetry.machine import share_one_heap
from kinegrove.firmware_runner.telemetry.status import SceneClasses, object_classes
from kinegrove.firmware_runner.video.address import is_address
from kinegrove.firmware_runner.video.frame_rate import RateCheck
from kinegrove.firmware_runner.video.lowres import fine
from kinegrove.firmware_runner.video.reading import read_and_report
from kinegrove.firmware_runner.video.replay.reel import Reel

PATIENCE = 0.25  # Seconds that a frame may wait for actions, which need them all, and networks deliver in bursts.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="SOURCE and these options, as keys")
    add_options(parser, *OPTIONS)


def _check_use(options: RunOptions, pipeline: Pipeline) -> None:
    """Refuses options that would do nothing."""
    if options.name is not None and options.mqtt is None:
        raise InputError("--name is this camera's name in MQTT. Add --mqtt, or drop it.")
    if options.keep_mb is not None and options.clips is None:
        raise InputError("--keep-mb is the room for clips. Add --clips DIR, or drop it.")
    if (options.min_height, options.threshold) != (None, None) and not pipeline.uses("min_height"):
        raise InputError("--min-height and --threshold are for detection. Add --tasks detector or pose, or drop them.")
    if not temporal(pipeline.tasks):
        for flag, value in ("--min-duration", options.min_duration), ("--sensitivity", options.sensitivity):
            if value is not None:
                raise InputError(f"{flag} is for actions. Add action to --tasks, or drop it.")
        for flag, given in ("--events-only", options.events_only), ("--clips", options.clips):
            if given and DETECTOR.name not in pipeline.tasks:
                raise InputError(f"{flag} is for actions and visits. Add action or detector to --tasks, or drop it.")
    elif options.max_fps:
        RateCheck().check(options.max_fps, "Raise --max-fps.")


def _persists(options: RunOptions) -> bool:
    """Whether no exit may follow a log-in, since each restart would fail one more, until the account is locked."""
    return is_supervised() and is_address(options.source)


def main(config: Path | None, **flags: Any) -> None:
    run_with(gather(config, flags))


def run_with(options: RunOptions) -> None:
    share_one_heap()
    layout, bundle = layout_of(options), load_bundle(options.model)
    chosen = chosen_tasks(bundle, options.tasks, layout, options.min_stay)
    plan, region = Pipeline(bundle, chosen, options=pipeline_options(options)), Region(layout, options.min_stay)
    _check_use(options, plan)
    for shape in layout.unwatched():
        say(f"the {shape} lies outside --roi, so it will count nothing. Both are in pixels of the whole picture.")
    unseen = not (options.save_video or options.preview)  # A camera's frames are then made in colour only on request.
    tasks, patience = plan.tasks, PATIENCE if temporal(plan.tasks) else 0.0
    reel = Reel() if options.clips else None
    source = live_source(
        options.source,
        grey=unseen,
        patience=patience,
        live=options.live,
        loop=options.loop,
        size=options.size,
        fps=options.fps,
        fingerprint=options.fingerprint,
        max_fps=options.max_fps,
        persists=_persists(options),
        reel=reel,
    )
    pictures = Pictures(source.in_colour) if source else None
    sinks, log = plan_outputs(options, tasks, live=source is not None, pictures=pictures, reel=reel)
    grey = unseen and not plan.uses_colour
    del plan  # Its tables are as large as those of the pipeline that will run.
    if source is None:
        _run_on_recording(options, bundle, grey, region, sinks, log, reel)
    else:
        del bundle  # Or it would outlive every reload.
        _run_live(options, source, region, sinks, log)


def _run_on_recording(
    options: RunOptions, bundle: Bundle, grey: bool, region: Region, sinks: list[Sink], log: FpsLog, reel: Reel | None
) -> None:
    pipeline = Pipeline(bundle, log.status.tasks, log.timer.lap, options=pipeline_options(options)).bind()
    log.status.labels, log.status.classes = pipeline.event_labels, SceneClasses.of(bundle, pipeline.tasks)
    log.status.objects = object_classes(bundle, pipeline.tasks)
    actions = bool(temporal(pipeline.tasks))
    grain = (lambda: region.grain(pipeline.grain)) if grey and not (reel or options.mqtt) else fine
    recording = read_and_report(options.source, grey=grey, fps=options.fps, actions=actions, reel=reel, grain=grain)
    frames = loop.paced(recording, Pace(options.max_fps), log.status)
    with ends_on_sigterm():
        loop.run(frames, pipeline, sinks, log, region)
    if region.layout.zones or region.layout.lines or options.min_stay is not None:
        for total in totals(log.status.counts):
            say(f"total for {total}")


def _run_live(options: RunOptions, source: Feed, region: Region, sinks: list[Sink], log: FpsLog) -> None:
    from kinegrove.firmware_runner.live.loop import LiveLoop
    from kinegrove.firmware_runner.live.watcher import Watcher

    def load() -> Watcher:
        return Watcher(load_bundle(options.model), log.status.tasks, log.timer, options=pipeline_options(options))

    with Service() as service:
        LiveLoop(source, load, sinks, log, region, Pace(options.max_fps), _persists(options)).run(service)
    if service.stop == signal.SIGINT:
        raise KeyboardInterrupt
