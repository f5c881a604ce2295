"""What differs between a full install and a device kit. Importing this loads no numpy."""

import os
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.edge.kernels import processor

PathLike = str | os.PathLike[str]

STARTER, STARTER_WORD = Path(__file__).with_name("starter.kgb"), "starter"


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


def model_path(given: PathLike) -> Path:
    """The word "starter" names the starter bundle. "./starter", "starter/" and any Path name a file or folder."""
    if given != STARTER_WORD:
        return Path(given)
    if processor.IN_KIT:  # It lacks `export`, and will say that it has no starter.
        return Path(given) if Path(given).is_file() else STARTER
    from kinegrove.export.bundle import is_model

    if is_model(Path(given)):
        raise InputError(
            "The word starter names the starter bundle, but a model in this folder has that name too. "
            f"Write ./starter for that one, or {STARTER} for the starter bundle."
        )
    return STARTER
