"""What differs between a full install and a device kit. Importing this loads no numpy."""

import os
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.edge.kernels import processor

PathLike = str | os.PathLike[str]

STARTER = Path(__file__).with_name("starter.kgb")


def prepare() -> None:
    """Call before importing numpy, which would crash on a processor that a kit can refuse politely."""
    if processor.IN_KIT:
        processor.load()


def check_workstation() -> None:
    if processor.IN_KIT:
        raise InputError(
            "This is a device kit, which has only run, record, bench and inspect. "
            "Do this on a workstation, with the full kinegrove installed."
        )
