"""The command line: its parser and exit codes. Each command has a module, with `add_arguments` and `main`."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from kinegrove import InputError, __version__
from kinegrove._install import check_workstation, prepare
from kinegrove.edge.kernels.processor import IN_KIT
from kinegrove.firmware_runner.live.terminal import outlasts_sighup

COMMANDS = {
    "demo": "train, export and run on drawn figures",
    "autolabel": "have a large network box the objects in videos or photos, for `train detector`",
    "train": "fit a model, and save it in a run folder",
    "crossval": "measure accuracy on held-out groups",
    "eval": "score a model on labelled data",
    "predict": "write a model's results for still images",
    "export": "make a bundle from run folders and other bundles",
    "pack": "make a folder that installs a bundle on a Linux board",
    "inspect": "check a bundle, and show what it holds",
    "run": "recognise actions, poses, objects or scenes in a video, or from a camera",
    "review": "check events and label videos in a browser, and train again",
    "record": "count down, and save takes of an action for training",
    "bench": "measure speed and memory on this machine",
}
PASSWORDS = (
    "Passwords go in the variables KINEGROVE_CAMERA_PASSWORD, KINEGROVE_MQTT_PASSWORD and KINEGROVE_PREVIEW_TOKEN."
)
ON_DEVICES = ("inspect", "run", "record", "bench")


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

    def refuse(self, unknown: Sequence[str]) -> NoReturn:
        """Names the nearest flag to each unknown one."""
        given = [word.partition("=")[0].lower() for word in unknown if word.startswith("-")]
        if any(re.search("pass|token", flag) for flag in given):
            self.error(PASSWORDS)
        names = [flag[2:] for action in self._actions for flag in action.option_strings if flag.startswith("--")]
        near = dict.fromkeys(f"--{name}" for flag in given for name in _nearest(flag.lstrip("-"), names))
        question = f"\nDid you mean {' and '.join(near)}?" if near else ""
        self.error(f"unrecognized arguments: {' '.join(unknown)}{question}")

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"://\S*|\S*(@|[?&]\w+=)\S*", "...", message)  # A misplaced address may hold a password.
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def _nearest(name: str, names: Sequence[str]) -> list[str]:
    """One that it is a part of, as `out` is of `output`, or a misspelling of. Or none."""
    longer = [each for each in names if len(name) > 2 and name in each]
    return get_close_matches(name, longer or names, 1, 0 if longer else 0.7)


def build_parser(chosen: str) -> argparse.ArgumentParser:
    """Only the `chosen` command is imported, and given its arguments."""
    parser = _Parser(prog="kinegrove", description="Teach a small computer what to watch for.")
    parser.add_argument("--version", action="version", version=f"kinegrove {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in ON_DEVICES if IN_KIT else COMMANDS:
        own = commands.add_parser(name, help=COMMANDS[name], description=COMMANDS[name])
        if name == chosen:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(own)
            own.set_defaults(handler=module.main, parser=own)
    return parser


def _run(words: Sequence[str]) -> None:
    chosen = next((word for word in words if not word.startswith("-")), "")
    if chosen in COMMANDS and chosen not in ON_DEVICES:
        check_workstation()
    known, unknown = build_parser(chosen).parse_known_args(words)
    options = vars(known)
    handler, command, _ = options.pop("handler"), options.pop("parser"), options.pop("given", None)
    if unknown:  # Refused by the command, whose help lists the right ones.
        command.refuse(unknown)
    handler(**options)


def _fail(message: object, code: int) -> int:
    # An address may have been given for a path, which leaves it one slash, or it may have no scheme.
    message = re.sub(r"(\w\w):/+(?!USER:)[^\s/:]*:\S*@", r"\1://...@", str(message))
    message = re.sub(r"(?<![^\s/\\'\"])(?!USER:)[^\W\d][\w.-]*:(?![/\\])\S+@", "...@", message)
    print(f"kinegrove: {message}", file=sys.stderr)
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    """0 is success, 2 wrong usage or bad input, 130 Ctrl-C, and 1 any other failure."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed, as some service managers leave them.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack a label's characters.
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        for stream in sys.stdout, sys.stderr:  # A console has UTF-8 already, but a file or pipe gets an old code page.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    try:
        with outlasts_sighup() if words and words[0] == "run" else nullcontext():  # Before the slow imports.
            prepare()
            _run(words)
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
