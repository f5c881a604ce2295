"""What differs between a full install and a device kit. Importing this loads no numpy."""

import os
import sys
from functools import cache
from pathlib import Path

from edge import processor
from edge.errors import InputError

PathLike = str | os.PathLike[str]

STARTER = Path(__file__).with_name("starter.kgb")


@cache
def _announce_compiling() -> None:
    print("Compiling kernels for this processor. It takes some seconds, and later runs reuse them.", file=sys.stderr)


@cache
def prepare() -> None:
    """Call before importing numpy, which would crash on a processor that a kit can refuse politely."""
    if processor.IN_KIT:
        processor.load()
    else:
        from edge.kernel import compile_listeners

        compile_listeners.append(_announce_compiling)


def check_workstation() -> None:
    if processor.IN_KIT:
        raise InputError(
            "This is a device kit, which has only run, record, bench and inspect. "
            "Do this on a workstation, with the full kinegrove installed."
        )
