"""Starts the command line in a process of its own."""

import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = "edge", "export", "firmware_runner", "trainer"

# A shell starts background jobs with SIGINT ignored, and their children inherit that.
INTERRUPTIBLE = [
    sys.executable,
    "-c",
    "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module('kinegrove')",
]


def copy_package(folder):
    """As an install lays it out, for a process that starts in `folder`."""
    shutil.copytree(ROOT / "kinegrove", folder / "kinegrove", ignore=shutil.ignore_patterns("__pycache__", *PARTS))
    for part in PARTS:
        shutil.copytree(ROOT / part, folder / "kinegrove" / part, ignore=shutil.ignore_patterns("__pycache__"))
