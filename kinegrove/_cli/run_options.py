"""The options of `run`, which may be flags or the keys of a TOML file."""

import argparse
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinegrove._install import STARTER, STARTER_WORD, PathLike
from kinegrove.edge.pipeline import MAX_SIDE, Options
from kinegrove.edge.tasks import TASKS
from kinegrove.edge.tracking.counting import LONGEST_MIN_STAY
from kinegrove.edge.tracking.geometry import Polygon
from kinegrove.edge.tracking.layout import Layout


@dataclass(frozen=True)
class RunOptions:
    source: str
    model: Path = STARTER
    tasks: list[str] | None = None
    min_height: float | None = None
    threshold: float | None = None
    min_duration: float | None = None
    sensitivity: float | None = None
    roi: tuple[int, int, int, int] | None = None
    zones: Mapping[str, Polygon] | None = None
    lines: Mapping[str, Polygon] | None = None
    ignore: tuple[Polygon, ...] | None = None
    min_stay: float | None = None
    max_fps: float | None = None
    live: bool = False
    loop: bool = False
    size: tuple[int, int] | None = None
    fps: float | None = None
    fingerprint: str | None = None
    output: Path | None = None
    log: Path | None = None
    save_video: Path | None = None
    clips: Path | None = None
    keep_mb: float | None = None
    events_only: bool = False
    rotate_mb: float | None = None
    mqtt: str | None = None
    name: str | None = None
    metrics: str | None = None
    preview: str | None = None


def pipeline_options(options: RunOptions) -> Options:
    return Options(options.min_height, options.threshold, options.min_duration, options.sensitivity)


def layout_of(options: RunOptions) -> Layout:
    return Layout(options.roi, options.zones, options.lines, options.ignore)


def named(text: str) -> tuple[str, str]:
    name, equals, points = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text[:80]!r} is not a name, = and points, such as door=10,300,200,300...")
    return name, points


def bundle(text: str) -> PathLike:
    """`gather` finds the starter, since argparse would hide the message of `model_path`."""
    return text if text == STARTER_WORD else Path(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7,]\s*(\d{1,9})\s*", text)
    if not found or not all(0 < int(side) <= MAX_SIDE for side in found.groups()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 640x480, with sides of 1 to {MAX_SIDE}")
    return int(found[1]), int(found[2])


def region(text: str) -> tuple[int, int, int, int]:
    if re.fullmatch(r"\s*\d{1,9}\s*(,\s*\d{1,9}\s*){3}", text):
        left, top, right, bottom = map(int, text.split(","))
        if min(right - left, bottom - top) >= 16:
            return left, top, right, bottom
    raise argparse.ArgumentTypeError(
        f"{text!r} is not left, top, right and bottom in whole pixels, at least 16 apart, such as 100,0,500,480"
    )


def fingerprint(text: str) -> str:
    """Also takes one as a browser or `openssl x509 -fingerprint -sha256` shows it."""
    digits = re.sub(r"^\s*sha-?256( fingerprint)?[=:]|[\s:]", "", text.lower())
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise argparse.ArgumentTypeError("it is not the 64 hex digits of a SHA-256. Leave it out to see the camera's")
    return digits


def number(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low:g} to {high:g}")

    return parse


@dataclass(frozen=True)
class Option:
    """`parse` reads the flag's text. Without one, the option is a switch. Shapes have a flag for `each` one."""

    parse: Callable[[str], Any] | None
    metavar: str
    help: str
    each: str = ""


OPTIONS = {
    "model": Option(bundle, "MODEL.kgb", "a bundle (default, outside kits: the starter)"),
    "tasks": Option(names, "TASK,...", f"any of {', '.join(TASKS)} (default: the bundle's first)"),
    "min_height": Option(
        float,
        "PIXELS",
        "the smallest object or upper body to detect (default: the model's; for pose, an eighth of the picture, "
        "or in video a 24th, if that is more); half of it takes four times as long",
    ),
    "threshold": Option(float, "P", "the least confidence of a detection (0.5)"),
    "min_duration": Option(float, "SECONDS", "how long an action must last to be an event"),
    "sensitivity": Option(number(0, 1), "S", "from 0, for the fewest false events, to 1, for the fewest missed (0.5)"),
    "roi": Option(region, "LEFT,TOP,RIGHT,BOTTOM", "use only this part of the picture, in pixels"),
    "zones": Option(
        named, "NAME=X,Y,X,Y,X,Y...", "report visits to this polygon, and name it in events; may be repeated", "zone"
    ),
    "lines": Option(
        named, "NAME=X,Y,X,Y", "count crossings; drawn left to right, in is downward; may be repeated", "line"
    ),
    "ignore": Option(str, "X,Y,X,Y,X,Y...", "nothing under this polygon counts; may be repeated", "ignore"),
    "min_stay": Option(number(0, LONGEST_MIN_STAY), "SECONDS", "how long a visit must last to start (0)"),
    "max_fps": Option(number(1, 1000), "N", "work on at most this many frames a second"),
    "live": Option(None, "", "treat a pipe or a file as a camera; a file plays at its own speed"),
    "loop": Option(None, "", "play a file as a camera, for ever"),
    "size": Option(size, "WxH", "the size to ask a webcam for (640x480)"),
    "fps": Option(number(0.01, 500), "N", "the frame rate of what states none, such as a raw .mjpeg stream"),
    "fingerprint": Option(fingerprint, "SHA256", "trust this certificate alone, for an rtsps or https camera"),
    "output": Option(Path, "RESULTS.jsonl", "default: standard output"),
    "log": Option(Path, "FPS.jsonl", "default: readable lines on standard error"),
    "save_video": Option(Path, "OUT.mp4", "also write the video with its labels and masks"),
    "clips": Option(Path, "DIR", "keep a video, a picture and a record of each event, near miss, visit and crossing"),
    "keep_mb": Option(number(0.01, 1e7), "MB", "the room for clips; the oldest go first, but no labelled one (1000)"),
    "events_only": Option(None, "", "write no results but events, visits and crossings"),
    "rotate_mb": Option(number(0.01, 1e6), "MB", "the size at which a live run's files are rotated (16)"),
    "mqtt": Option(str, "URL", "publish events and state to a broker, such as mqtt://user@host"),
    "name": Option(str, "NAME", "this camera's name in MQTT (default: the host's)"),
    "metrics": Option(str, "[HOST:]PORT", "serve Prometheus metrics, on loopback unless a host is given"),
    "preview": Option(str, "[HOST:]PORT", "serve a page that shows the picture, on loopback unless a host is given"),
}


SOURCE_HELP = "a video file, - for standard input, a webcam's number or name, or an rtsp:// or http:// address"


def add_options(parser: argparse.ArgumentParser, *keys: str) -> None:
    """Each is None unless it is given."""
    for key in keys:
        option, flags = OPTIONS[key], ["-o"] * (key == "output") + [f"--{key.replace('_', '-')}"]
        if option.parse is None:
            parser.add_argument(*flags, action="store_true", default=None, help=option.help)
        elif option.each:
            shown: dict[str, Any] = {"metavar": option.metavar, "help": option.help}
            parser.add_argument(f"--{option.each}", dest=key, action="append", type=option.parse, **shown)
        else:
            parser.add_argument(*flags, type=option.parse, metavar=option.metavar, help=option.help)
