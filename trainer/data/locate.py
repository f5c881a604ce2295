"""Finds the file that a list names, however another system spelled its path."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.paths import folded, is_file, is_folder
from kinegrove.trainer.problems import quote


def locate(cell: str, folder: Path, folders: bool = False) -> Path:
    """The file that a `path` cell names, absolute or relative to `folder`. With `folders`, it may name one."""

    def fits(path: Path) -> bool:
        return is_file(path) or (folders and is_folder(path))

    if not cell:
        raise InputError("the path is blank. Fill it in, or delete the row.")
    slashed = cell.strip('"\u202a\u202c').replace("\\", "/")  # Windows wraps a copied path in quotes or unseen marks.
    for spelling in (cell, slashed):
        if fits(folder / spelling):
            return folder / spelling
    if PureWindowsPath(slashed).drive:
        raise InputError(f"no file {quote(cell)}, which is a path on Windows. Give it relative to the CSV.")
    with suppress(OSError, ValueError):
        if (found := _in_any_case(folder, Path(slashed).parts)) and fits(found):
            return found
    raise InputError(f"no file {quote(cell)}. Give a path that is absolute or relative to the CSV.")


@lru_cache(256)
def _spellings(folder: Path, version: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        names.setdefault(folded(child.name), []).append(child.name)
    return names


def _in_any_case(path: Path, parts: Sequence[str]) -> Path | None:
    """The file that Windows and macOS would open, if only one can be meant."""
    for part in parts:
        names = [part] if (path / part).exists() else _spellings(path, path.stat().st_mtime_ns).get(folded(part), [])
        if len(names) != 1:
            return None
        path /= names[0]
    return path
