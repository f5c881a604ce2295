"""The command `pack`."""

from argparse import ArgumentParser
from pathlib import Path

from kinegrove import __version__
from kinegrove._cli.shared import say
from kinegrove._install import model_path
from kinegrove.edge.kernels.processor import PROCESSORS
from kinegrove.export.kit.folder import write_kit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.kgb", help="a bundle, or the word starter")
    parser.add_argument("--target", choices=sorted(PROCESSORS), required=True, help="the board's `uname -m`")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="KIT", help="the folder")
    parser.add_argument("--offline", action="store_true", help="add the dependencies, for a board with no network")


def main(model: str, target: str, output: Path, offline: bool) -> None:
    write_kit(model_path(model), target, output, offline, __version__, say)
    say(f"Saved {output}. Copy it to the board, and run `sh install.sh` there.")
