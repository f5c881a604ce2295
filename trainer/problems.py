"""The faults of a data set are gathered, so that one message can name them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kinegrove.edge.errors import InputError

MAX_PROBLEMS = 20


class OverLimit(InputError):
    """Refused at once, where other problems are gathered while the rest of the data is read."""


def quote(cell: str) -> str:
    """A cell as a message shows it: on one line, and cut if long."""
    return repr(cell if len(cell) <= 120 else f"{cell[:60]}...{cell[-57:]}")


def unreadable(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}. Check the path and its permissions."


@contextmanager
def gathering(problems: list[str], where: object = None) -> Iterator[None]:
    """An InputError or an unreadable file ends the block and joins `problems`, the first after `where` if given."""
    try:
        yield
    except OverLimit:
        raise
    except InputError as error:
        problems.append(str(error) if where is None else f"{where}: {error}")
    except OSError as error:
        problems.append(unreadable(error))


def abridged(lines: Sequence[str], rest: str = "more") -> str:
    """The first `MAX_PROBLEMS` lines, and a count of the `rest`."""
    more = [f"... and {len(lines) - MAX_PROBLEMS:,} {rest}."] if len(lines) > MAX_PROBLEMS else []
    return "\n".join([*lines[:MAX_PROBLEMS], *more])


def refuse(problems: Sequence[str]) -> None:
    """Raise one InputError with a line per problem, if there are any."""
    if problems:
        raise InputError(abridged(problems))


def refuse_if_full(problems: Sequence[str], sound: int) -> None:
    """Refuse now if reading the `sound` examples could add nothing to the list that is shown."""
    if len(problems) > MAX_PROBLEMS or not sound:
        refuse(problems)
