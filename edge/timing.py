"""How a caller times the stages of a frame."""

from collections.abc import Callable

# Called with a stage's name when that stage ends.
Lap = Callable[[str], None]


def no_lap(stage: str) -> None:
    """The timer of a caller that wants no times."""
