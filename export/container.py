"""Writes the file that bundles and checkpoints share, without ever harming an earlier one."""

import os
import tempfile
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from edge.container import MAX_BYTES, VERSION
from edge.errors import InputError


def _array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    little = array.astype(array.dtype.newbyteorder("<"))
    return {"dtype": little.dtype.str, "shape": list(little.shape), "data": little.tobytes()}


def pack_container(content: dict[str, Any], kind: str) -> bytes:
    packed = msgpack.packb(content, default=_array)
    file = bytes(msgpack.packb({"format": kind, "version": VERSION, "crc32": zlib.crc32(packed), "content": packed}))
    if len(file) > MAX_BYTES:
        raise InputError(f"This {kind} would be over the limit of {MAX_BYTES >> 20} MB. Use fewer trees or classes.")
    return file


def check_writable(path: Path) -> None:
    """Refuse a path that cannot become a file, without creating anything."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a file. Choose another output path.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another output path.") from None


def replace_file(path: Path, content: bytes) -> None:
    """Write beside `path`, then rename: after a kill or a full disk, the earlier file is still whole."""
    check_writable(path)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".kinegrove-{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
