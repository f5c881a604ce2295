"""Reads the file that bundles and checkpoints share. docs/bundle-format.md specifies it."""

import itertools
import json
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.bundle.migration import migrate
from kinegrove.edge.errors import InputError

VERSION = 2
BUNDLE, CHECKPOINT = "kinegrove bundle", "kinegrove checkpoint"
DTYPES = ("|i1", "|u1", "<i2", "<i4", "<f4")
MAX_BYTES = 128 << 20
MAX_ITEMS = 1 << 20  # In all lists and maps together. A byte of msgpack can cost 60 in Python.


def signature(kind: str) -> bytes:
    """The first bytes of every version: a map of four, whose first entry is the format's name."""
    return bytes(b"\x84" + msgpack.packb("format") + msgpack.packb(kind))


def _unpack(packed: bytes) -> Any:
    tally = itertools.count()

    def counted(items: Any) -> Any:
        if next(itertools.islice(tally, len(items), None)) > MAX_ITEMS:
            raise InputError(f"it holds over {MAX_ITEMS} values")
        return items

    def map_or_array(entries: dict[str, Any]) -> Any:
        if not isinstance(counted(entries).get("data"), bytes):
            return entries
        dtype = np.dtype(Fields(entries, "an array").choice("dtype", DTYPES))
        # The copy is aligned and writable, as kernels expect.
        return np.frombuffer(entries["data"], dtype).reshape(entries.get("shape", ())).copy()

    limits = {"max_array_len": 4096, "max_map_len": 4096, "max_ext_len": 0}
    return msgpack.unpackb(packed, object_hook=map_or_array, list_hook=counted, **limits)


def damaged(name: object, cause: object) -> InputError:
    return InputError(f"{name} is damaged: {cause}. Copy it again, or make it again.")


def unpack_container(packed: bytes, kind: str, name: object) -> dict[str, Any]:
    """The content of a file, with `provenance` (plain JSON data) and `tasks` (a map) checked."""
    if not signature(kind).startswith(packed[: len(signature(kind))]):
        raise InputError(f"{name} is not a {kind}. `kinegrove train` makes a run folder, and `export` a bundle.")
    unpacker = msgpack.Unpacker(max_buffer_size=MAX_BYTES, max_array_len=0, max_map_len=4)
    unpacker.feed(packed)
    try:
        envelope = Fields(unpacker.unpack(), "its header")
        version = envelope.integer("version", 1, 1 << 32)
        if version <= VERSION:
            content = envelope.content.get("content", "")
            envelope.require(isinstance(content, bytes), "has no content")
            if zlib.crc32(content) != envelope.content.get("crc32") or unpacker.tell() != len(packed):
                raise InputError("its checksum does not match")
            fields = Fields(_unpack(content), "content")
            json.dumps(fields.section("provenance").content, allow_nan=False)
            fields.require(all(isinstance(task, str) for task in fields.section("tasks").content), "has a bad task")
            migrate(fields.content["tasks"], version)
            return fields.content
    except msgpack.OutOfData:
        raise damaged(name, f"it is cut short at {len(packed)} bytes") from None
    except InputError as error:
        raise damaged(name, error) from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(name, f"its content is malformed ({str(error) or type(error).__name__})") from None
    raise InputError(
        f"{name} has format version {version}, which is newer than the {VERSION} that this release reads. "
        "Upgrade kinegrove."
    )


def read_container(path: Path, kind: str) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            packed = file.read(len(signature(kind)))
            if packed == signature(kind):
                if path.stat().st_size > MAX_BYTES:
                    raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a {kind}.")
                packed += file.read()
    except OSError as error:
        fix = "Make a bundle of it with `kinegrove export`" if path.is_dir() else "Check the path"
        raise InputError(f"{path} cannot be read as a {kind}: {error.strerror}. {fix}.") from None
    return unpack_container(packed, kind, path)
