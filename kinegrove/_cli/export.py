"""The command `export`."""

from argparse import ArgumentParser
from pathlib import Path

from kinegrove import _workstation
from kinegrove._cli.shared import say
from kinegrove.export.bundle import tasks_in
from kinegrove.firmware_runner.files.names import check_name


def add_arguments(parser: ArgumentParser) -> None:
    words = "run folders, bundles, or the word starter; of each task, the first is kept"
    parser.add_argument("runs", nargs="+", metavar="RUN_OR_BUNDLE", help=words)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.kgb", help="the bundle")
    parser.add_argument("--onnx", type=Path, metavar="DIR", help="also write every forest and head there, as ONNX")


def main(runs: list[str], output: Path, onnx: Path | None) -> None:
    check_name(output, ".kgb", hint=", and use --onnx DIR for graphs")
    earlier = tasks_in(output)
    _workstation.export_bundle(runs, output, onnx=onnx)
    graphs = f", and its ONNX graphs in {onnx}" if onnx else ""
    say(f"Saved {output}, {output.stat().st_size / 1024:.0f} KB{graphs}.")
    if lost := earlier - tasks_in(output):
        say(f"It no longer holds {', '.join(sorted(lost))}. To add to a bundle, name it among the inputs too.")
