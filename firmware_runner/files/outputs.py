"""The rule for every output: a command replaces only what the same kind of command wrote.

Each writer declares its `Kind`, and each command gives all its paths to `check_outputs` before it starts work.
"""

import errno
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files.windows_names import path_fault

# Reads a file that is in the way. None if it may be replaced, or else why not, in words that follow "it".
Kind = Callable[[Path], str | None]

BLOCK = 1 << 16
LOCKED_BYTE = 1 << 40  # Past the end of any file, since a lock on Windows keeps readers out too.


def check_outputs(outputs: Iterable[tuple[Path, Kind]], inputs: Iterable[Path] = (), *, in_place: bool = False) -> None:
    """Raises InputError unless every output can be written with nothing lost. It changes no file.

    Files are taken to be written beside their place and renamed, unless `in_place`.
    """
    taken = {_identity(path) for path in inputs}
    files: dict[Path, Path] = {}
    folders: dict[Path, Path] = {}
    lost = []
    for path, kind in outputs:
        if sys.platform == "win32" and (fault := path_fault(PureWindowsPath(path))):
            raise InputError(f"{path} cannot be written: {fault}. Choose another output path.")
        if (identity := _identity(path)) and identity in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Give each output its own path.")
        taken.add(identity)
        real = Path(os.path.realpath(path))
        if os.path.isdir(real):  # noqa: PTH112 (Path's raises in a folder that may not be read)
            raise InputError(f"{path} cannot be written: it is a folder, not a file. Choose another output path.")
        if is_stream(path):
            continue
        files[real], exists = path, os.path.exists(real)  # noqa: PTH110
        if exists and not os.access(real, os.R_OK | os.W_OK):
            raise InputError(f"{path} cannot be written: it is read-only. Choose another output path.")
        if not (exists and in_place):
            folders[real.parent] = path
        if exists and (reason := objection(path, kind)):
            lost.append(f"{path} would be lost: it {reason}.")
    for folder, path in folders.items():
        if both := files.keys() & {folder, *folder.parents}:
            raise InputError(f"{files[both.pop()]} is named as a file and as a folder. Give each a path of its own.")
        _check_folder(folder, path)
    if lost:
        more = f" So would {len(lost) - 1:,} more." if lost[1:] else ""
        raise InputError(f"{lost[0]}{more} Choose another output path, or move what is in the way.")


def objection(path: Path, kind: Kind) -> str | None:
    """As `kind`, for any plain file. One that is empty holds nothing to lose, nor do the zeros of a power cut."""
    with path.open("rb") as file:
        if not lock(file):
            return "is being written by another run"
        while block := file.read(BLOCK):
            if block.strip(b"\0"):
                break
    return kind(path) if block else None


def is_stream(path: Path) -> bool:
    """A device, a pipe, or wherever standard output or error goes. Those are written to, and never replaced."""
    with suppress(OSError):
        found = path.stat()
        if not path.is_file():
            return not path.is_dir()
        return any(os.path.samestat(found, os.fstat(descriptor)) for descriptor in (1, 2))
    return False


def lock(file: BinaryIO) -> bool:
    """Claim a file until it is closed. False if another handle has. A disk that has no locks refuses nobody."""
    try:
        if sys.platform == "win32":
            import msvcrt

            place = file.tell()
            os.lseek(file.fileno(), LOCKED_BYTE, os.SEEK_SET)
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            finally:
                os.lseek(file.fileno(), place, os.SEEK_SET)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


def ends(path: str | Path) -> tuple[bytes, bytes]:
    """The first and the last `BLOCK` of a file, where marks and signatures lie."""
    with open(path, "rb") as file:  # noqa: PTH123 (clips have no `Path`)
        head = file.read(BLOCK)
        file.seek(max(0, file.seek(0, os.SEEK_END) - BLOCK))
        return head, file.read()


def _identity(path: Path) -> object:
    """What two names of one file share. None for devices and pipes, which may be named twice."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if path.is_file() else None


def _check_folder(folder: Path, output: Path) -> None:
    try:
        nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
        # On Windows, `tempfile` would try two billion names in a folder that may not be written.
        trial = nearest / f".kinegrove-{os.urandom(6).hex()}.partial"
        trial.touch(exist_ok=False)
        with suppress(OSError):
            trial.unlink()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # No fault of the path, and a live run goes on.
            raise InputError(f"{output} cannot be written: {error.strerror}. Choose another output path.") from None
