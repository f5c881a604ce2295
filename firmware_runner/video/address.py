"""Takes a camera's address apart, so that the camera gets the password and no message does."""

import os
import re
from urllib.parse import unquote

from kinegrove.edge.errors import InputError

PASSWORD_VARIABLE = "KINEGROVE_CAMERA_PASSWORD"
SCHEMES = ("rtsp", "rtsps", "http", "https")

_SCHEME = re.compile(r"\s*([A-Za-z][\w+.-]+):[/\\]")  # `Path` leaves one slash of the two.
_PLACE = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?(?=[/?#]|\Z)", re.ASCII)
# A start that only an address has: an IP address, a host with a port or in .local, or a user and a host with a path.
_HOST = re.compile(
    r"\s*(?://)?((?:[\w.-]+@)?(?:(?:(?:\d+\.){3}\d+|\[[\da-f]*:[\w:.%]+\]|[\w.-]+\.local)(?::\d+)?|[a-z][\w.-]+:\d+)"
    r"|[\w.-]+@[\w.-]+(?=[/\\]))(?=[/\\]|\s*\Z)",
    re.ASCII | re.IGNORECASE,
)


def is_address(source: str) -> bool:
    """Whether it is meant as an address, even one that has lost its scheme. A file of that name overrules this."""
    if os.path.lexists(source):
        return False
    if _SCHEME.match(source) or re.search(r"(?s):.*@|[?&]\w+=", source):
        return True
    return (host := _HOST.match(source)) is not None and not os.path.lexists(host[1])  # So does a folder.


def shown_address(source: str) -> str:
    """The scheme, host and port at most: cameras take passwords and tokens in the path as well as the query."""
    if not (scheme := _SCHEME.match(source)):
        return "the address"
    parts = _split(source)
    # With an @ outside the user's part, there is a second reading in which this host is part of a password.
    sure = parts and "@" not in parts[2] and "=" not in parts[0]
    return f"{scheme[1].lower()}://{parts[1] if parts and sure else '...'}"


def full_address(source: str) -> str:
    """The address to connect to, with the password of the environment if it names a user without one."""
    scheme, parts = _SCHEME.match(source), _split(source)
    if scheme and scheme[1].lower() not in SCHEMES:
        raise InputError(
            f"{shown_address(source)}: this kind of address is not supported. "
            "Give an rtsp, rtsps, http or https address, or pipe the stream to `- --live`."
        )
    if not scheme:
        raise InputError(
            "no file has that name, and as a camera's address it lacks a scheme. "
            "Start it with rtsp:// or http://, as in rtsp://USER@HOST:PORT/PATH, in quotes."
        )
    if not parts:
        raise InputError(
            f"{shown_address(source)}: it is malformed. Write rtsp://USER@HOST:PORT/PATH, or http://..., in quotes."
        )
    login, place, tail = parts
    if login:
        user, password = (unquote(text, errors="surrogateescape") for text in login.partition(":")[::2])
        password = password or os.environ.get(PASSWORD_VARIABLE, "")
        login = _escape(f"{user}:{password}", "%@/?#") + "@"
    return f"{scheme[1].lower()}://{login}{place}{_escape(tail, '#')}"


def _split(source: str) -> tuple[str, str, str] | None:
    """User and password, host and port, and the rest. None if it is malformed.

    A password may hold any character unescaped, so it ends at the last @, unless a host clearly comes sooner.
    """
    rest = source.strip().partition("://")[2]
    for start in [0, *(at.end() for at in re.finditer("@", rest))]:
        place = _PLACE.match(rest, start)
        if not place or not 0 < int(place["port"] or 1) < 65536:
            continue
        tail = rest[place.end() :]
        before, at, _ = tail.partition("@")
        numeric = re.fullmatch(r"(\d+\.){3}\d+", place["host"])
        if not at or numeric or "=" in before or ":" not in rest[: place.end()]:
            return rest[:start].removesuffix("@"), place[0], tail
    return None


def _escape(text: str, special: str) -> str:
    return "".join(f"%{ord(each):02X}" if each in special or each <= " " else each for each in text)
