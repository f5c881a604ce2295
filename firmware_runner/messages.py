"""What a running process tells whoever reads its log."""

import sys
from contextlib import suppress


def say(message: str) -> None:
    """One line on standard error, from any thread. A log that is full or gone must not stop the run."""
    with suppress(OSError):
        sys.stderr.write(f"kinegrove: {message}\n")
        sys.stderr.flush()
