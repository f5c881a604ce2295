"""The command line: its arguments, and its exit codes."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from firmware_runner.terminal import outlasts_sighup
from kinegrove import InputError, __version__
from kinegrove._install import STARTER, check_workstation, prepare
from kinegrove._run_options import OPTIONS, PASSWORDS, add_options, size
from kinegrove._workstation import TASKS

WORKSTATION_COMMANDS = ("demo", "train", "crossval", "eval", "predict", "export", "pack")
SOURCE_HELP = "a video file, - for standard input, a USB camera's number or path, or an rtsp:// or http:// address"
CLIPS_HELP = "a folder with a folder per class, a CSV with path,label[,group,start,end], or KTH's folder"
DATA_HELP = (
    f"for actions, {CLIPS_HELP}; "
    "for a detector, COCO JSON with boxes; for pose, COCO JSON with keypoints; for image, a folder per class or a CSV "
    "with path,label; for segment, a folder with images/, masks/ and classes.txt"
)


class _Once(argparse.Action):
    """Stores a value, and refuses a second, which argparse would let replace the first."""

    def __call__(self, _: object, namespace: argparse.Namespace, value: object, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("given", set())
        if self.dest in given:
            raise argparse.ArgumentError(self, "it is given twice, and takes one value. Give it once.")
        given.add(self.dest)
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would stop working when a later flag shares its start.
        super().__init__(allow_abbrev=False, **settings)
        self.register("action", None, _Once)  # A flag that may be repeated names its action, such as "append".

    def error(self, message: str) -> NoReturn:
        if re.match(r"unrecognized arguments:.* -\S*pass", message):
            message = PASSWORDS
        message = re.sub(r"://\S*|\S*@\S*", "...", message)  # A misplaced address may hold a password.
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also save a page of what went wrong")


def _add_gaps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gaps", action="store_true", help="the time outside a recording's ranges is background")


def _add_images(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--images", type=Path, metavar="DIR", help="where a COCO file's images are, if not beside it")


def _add_boxes(parser: argparse.ArgumentParser) -> None:
    words = "for pose: COCO results whose upper-body boxes are the only ones used"
    parser.add_argument("--boxes", type=Path, metavar="BOXES.json", help=words)


def _add_training(parser: argparse.ArgumentParser, tasks: Sequence[str], data_help: str) -> None:
    add = parser.add_argument
    add("task", choices=tasks)
    add("data", type=Path, nargs="+", metavar="DATA", help=data_help)
    add("--preset", choices=("default", "paper"), default="default", help="paper: the method as published")
    add("--config", type=Path, metavar="FILE.toml", help="settings, such as `mirror = false`")
    add(
        "--negatives",
        type=Path,
        metavar="DIR",
        help="videos of nothing of interest, for the class background; or photos with no object, person or label",
    )
    _add_gaps(parser)
    add_options(parser, "fps")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same model (default: 0)")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster whose workers see DATA at the same paths")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="kinegrove", description="Teach a small computer what to watch for.")
    parser.add_argument("--version", action="version", version=f"kinegrove {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(handler=handler, parser=own)
        return own

    demo = command("demo", "_workstation_commands.demo", "train, export and run on drawn figures")
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("kinegrove-demo"),
        metavar="DIR",
        help="default: kinegrove-demo",
    )

    train = command("train", "_workstation_commands.train", "fit a model, and save it in a run folder")
    _add_training(train, TASKS, DATA_HELP)
    _add_images(train)
    train.add_argument("-o", "--output", type=Path, required=True, metavar="RUN", help="the run folder")

    crossval = command("crossval", "_workstation_commands.crossval", "measure accuracy on held-out groups")
    _add_training(crossval, ["action"], CLIPS_HELP)
    crossval.add_argument("--folds", type=int, metavar="N", help="default: one a group, or 5 if there are over 25")
    _add_json(crossval)
    _add_report(crossval)

    evaluate = command("eval", "_workstation_commands.evaluate", "score a model on labelled data")
    evaluate.add_argument("model", type=Path, metavar="MODEL", help="a run folder or a bundle")
    evaluate.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    evaluate.add_argument("--task", choices=TASKS, help="default: the model's first that suits DATA")
    for add_option in (_add_gaps, _add_images, _add_boxes, _add_json, _add_report):
        add_option(evaluate)
    add_options(evaluate, "min_height", "threshold", "min_duration", "fps")

    predict = command("predict", "_predict.predict", "write a model's results for still images")
    predict.add_argument("source", type=Path, metavar="IMAGES", help="an image, a folder of them, or COCO JSON")
    predict.add_argument("--task", choices=TASKS[1:], required=True)
    words = "a file for COCO results, or for image, JSON lines; for segment, a folder for index PNGs"
    predict.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=words)
    predict.add_argument("--overlays", type=Path, metavar="DIR", help="also save each image with its results drawn")
    predict.add_argument("--model", type=Path, default=STARTER, help="a run folder or a bundle (default: the starter)")
    _add_images(predict)
    _add_boxes(predict)
    add_options(predict, "min_height")

    export = command("export", "_workstation_commands.export", "make a bundle from run folders")
    export.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a run folder for each task")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.kgb", help="the bundle")
    export.add_argument("--onnx", type=Path, metavar="DIR", help="also write every forest and head there, as ONNX")

    pack = command("pack", "_workstation_commands.pack", "make a folder that installs a bundle on a Linux board")
    pack.add_argument("model", type=Path, metavar="MODEL.kgb", help="the bundle")
    pack.add_argument("--target", choices=("aarch64", "x86_64"), required=True, help="the board's `uname -m`")
    pack.add_argument("-o", "--output", type=Path, required=True, metavar="KIT", help="the folder")
    pack.add_argument("--offline", action="store_true", help="add the dependencies, for a board with no network")

    inspect = command("inspect", "_device_commands.inspect", "check a bundle, and show what it holds")
    inspect.add_argument(
        "model",
        type=Path,
        nargs="?",
        default=STARTER,
        metavar="MODEL.kgb",
        help="default: the starter bundle",
    )
    inspect.add_argument(
        "--size", type=size, default=(640, 480), metavar="WxH", help="the frame size for working_bytes (640x480)"
    )
    _add_json(inspect)

    run = command("run", "_run.run", "recognise actions, poses, objects or scenes in a video, or from a camera")
    run.add_argument("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    run.add_argument("--config", type=Path, metavar="FILE.toml", help="SOURCE and these options, as keys")
    add_options(run, *OPTIONS)

    record = command("record", "_record.record", "count down, and save takes of an action for training")
    record.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    record.add_argument("--label", required=True, metavar="NAME", help="the action, or background")
    record.add_argument("-o", "--output", type=Path, required=True, metavar="DATA", help="the folder of all classes")
    record.add_argument("--takes", type=int, default=5, metavar="N", help="default: 5")
    record.add_argument("--seconds", type=float, default=3.0, metavar="S", help="the length of a take (3)")
    record.add_argument("--countdown", type=float, default=3.0, metavar="S", help="the wait before each (3)")
    add_options(record, "size", "fps", "fingerprint", "roi")

    bench = command("bench", "_device_commands.bench", "measure speed and memory on this machine")
    bench.add_argument("source", nargs="?", metavar="SOURCE", help="a video (default: a drawn figure at 640x480)")
    bench.add_argument("--model", type=Path, default=STARTER, help=OPTIONS["model"].help)
    add_options(bench, "tasks", "min_height", "fps")
    _add_json(bench)
    return parser


def _parse(words: Sequence[str]) -> dict[str, Any]:
    """An unknown flag is refused by its command, whose help lists the right ones."""
    known, unknown = build_parser().parse_known_args(words)
    options = vars(known)
    command = options.pop("parser")
    options.pop("given", None)
    if unknown:
        command.error(f"unrecognized arguments: {' '.join(unknown)}")
    return options


def _fail(message: object, code: int) -> int:
    # An address may have been given for a path, which leaves it one slash.
    message = re.sub(r"(\w\w):/+(?!USER:)[^\s/:]*:\S*@", r"\1://...@", str(message))
    print(f"kinegrove: {message}", file=sys.stderr)
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    """0 is success, 2 wrong usage or bad input, 130 Ctrl-C, and 1 any other failure."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed, as some service managers leave them.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack a label's characters.
    words = sys.argv[1:] if arguments is None else arguments
    try:
        with outlasts_sighup() if words and words[0] == "run" else nullcontext():  # Before the slow imports.
            prepare()
            if words and words[0] in WORKSTATION_COMMANDS:
                check_workstation()
            options = _parse(words)
            module, function = options.pop("handler").split(".")
            getattr(import_module(f"kinegrove.{module}"), function)(**options)
        sys.stdout.flush()
    except InputError as error:
        return _fail(error, 2)
    except KeyboardInterrupt:
        # Worker threads may be deep in a kernel or in BLAS, where an orderly exit would wait or crash.
        os._exit(_fail("interrupted.", 130))
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and print a trace.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has had enough.
            return 1
        return _fail(f"{str(error.filename or 'output').removeprefix('file:')}: {error.strerror or error}.", 1)
    except MemoryError:
        return _fail("out of memory. Close other programs, or train with fewer --jobs.", 1)
    return 0
