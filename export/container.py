"""Writes the file that bundles and checkpoints share, without ever harming an earlier one."""

import os
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from kinegrove.edge.bundle.container import MAX_BYTES, VERSION, read_container, signature
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.files.outputs import Kind, ends, is_stream


def _array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    little = array.astype(array.dtype.newbyteorder("<"))
    return {"dtype": little.dtype.str, "shape": list(little.shape), "data": little.tobytes()}


def pack_container(content: dict[str, Any], kind: str) -> bytes:
    packed = msgpack.packb(content, default=_array)
    file = bytes(msgpack.packb({"format": kind, "version": VERSION, "crc32": zlib.crc32(packed), "content": packed}))
    if len(file) > MAX_BYTES:
        raise InputError(f"This {kind} would be over the limit of {MAX_BYTES >> 20} MB. Use fewer trees or classes.")
    return file


def holding_only(kind: str, tasks: Collection[str]) -> Kind:
    """A bundle or checkpoint of no task but `tasks`. One that is damaged is of no use, and is to be made again."""

    def objection(path: Path) -> str | None:
        start = signature(kind) + msgpack.packb("version")
        head, _ = ends(path)
        if not (head.startswith(start) or start.startswith(head)):
            return f"is not a {kind}"
        if head[len(start) :][:1] > msgpack.packb(VERSION):
            return "is from a newer release"
        with suppress(InputError):
            if others := read_container(path, kind)["tasks"].keys() - tasks:
                return f"holds the model for {', '.join(sorted(others))}"
        return None

    return objection


def replace_file(path: Path, content: bytes) -> None:
    """Write beside `path`, then rename: after a kill or a full disk, the earlier file is still whole."""
    if is_stream(path):
        with path.open("ab") as file:
            file.write(content)
        return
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
