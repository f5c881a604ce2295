"""Users' paths, which may be anything. `Path`'s own tests raise on a name that is too long, and these say no."""

import os
import unicodedata
from pathlib import Path


def exists(path: Path | str) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def is_file(path: Path | str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def absolute(path: Path) -> Path:
    """Without `..`, and with links kept, as images/ often leads elsewhere while labels/ does not."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def real(path: Path) -> Path:
    """Behind any links. Unlike `Path.resolve`, it does not raise on a loop of them."""
    return Path(os.path.realpath(path))


def folded(name: str) -> str:
    """As a disk that ignores case sees it. A copy to or from macOS may also change how accents are composed."""
    return unicodedata.normalize("NFC", name).casefold()
