"""The command `train`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove import _workstation
from kinegrove._cli.shared import DATA_HELP, add_flags, add_training, say
from kinegrove._install import STARTER_WORD
from kinegrove.edge.tasks import TASKS
from kinegrove.firmware_runner.messages import shell_word

MODEL = Path("model.kgb")  # The bundle that the hint names.


def add_arguments(parser: ArgumentParser) -> None:
    add_training(parser, list(TASKS), DATA_HELP)
    add_flags(parser, "images")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN", help="the run folder")


def main(task: str, **options: Any) -> None:
    from kinegrove.export.bundle import tasks_in

    folder = _workstation.train(task, **options)
    inputs, aim = "./starter" if str(folder) == STARTER_WORD else shell_word(folder), ""
    if others := tasks_in(MODEL) - {task}:
        inputs, aim = f"{inputs} {MODEL}", f", to keep the {' and '.join(sorted(others))} of {MODEL}"
    say(f"Saved {folder}. Next{aim}: kinegrove export {inputs} -o {MODEL}")
