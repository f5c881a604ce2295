"""Starts the command line in a process of its own."""

import sys

# A shell starts background jobs with SIGINT ignored, and their children inherit that.
INTERRUPTIBLE = [
    sys.executable,
    "-c",
    "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module('kinegrove')",
]
