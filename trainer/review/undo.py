"""Changes that the page can take back, and those that it asks for too late."""

import secrets
from typing import TypeVar

from kinegrove.edge.errors import InputError

T = TypeVar("T")

UNDOS = 1000  # The changes that a server remembers.


class Stale(InputError):
    """The page asks to change something that has changed since it looked."""

    def __init__(
        self, message: str = "That label has been changed in another tab or program, and now stands as shown."
    ) -> None:
        super().__init__(message)


class Undos(dict[str, T]):
    """What undoes each of the latest changes, by its token."""

    def add(self, change: T) -> str:
        self[token := secrets.token_hex(8)] = change
        for oldest in list(self)[:-UNDOS]:
            self.pop(oldest, None)
        return token
