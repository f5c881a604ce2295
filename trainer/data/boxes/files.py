"""Finds the files of formats that have a label file for each image, and tells their kinds by how they start."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.folders import class_folders
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.paths import absolute, is_file, is_folder
from kinegrove.trainer.problems import OverLimit, quote

MAX_LABEL_BYTES = 16_000_000  # Of one image's text or XML.
MAX_NAMES_BYTES = 1_000_000
MAX_LIST_BYTES = 256_000_000
IMAGE_FOLDERS = ("images", "jpegimages", "imgs", "img")
LABEL_FOLDERS = ("labels", "annotations", "ann")

_STARTS = {
    "labelme": re.compile(rb'(?s)\s*\{.*"(shapes"\s*:\s*\[|image(Path|Data)"\s*:)'),
    "COCO": re.compile(rb'(?s)\s*\{.*"((images|categories)"\s*:\s*\[|image_id"\s*:)'),
    "Pascal VOC": re.compile(rb"(?s)\s*(<[?!].*)?<annotation[\s/>]"),
    "YOLO": re.compile(rb"\s*\d+(\.0*)?([ \t]+-?[\d.][\d.eE+-]*){4}"),
    "YOLO settings": re.compile(rb"""(?s)(.*[\r\n{,])?[ \t]*["']?(names|nc)["']?[ \t]*[:=]"""),
}
_KINDS = {
    ".json": ("COCO", "labelme"),
    ".xml": ("Pascal VOC",),
    ".txt": ("YOLO",),
    **dict.fromkeys((".yaml", ".yml", ".data"), ("YOLO settings",)),
}


def start_of(path: Path) -> bytes:
    """Without a byte order mark, or the zeros of UTF-16. A pipe is left unread."""
    with suppress(OSError):
        if is_file(path):
            with path.open("rb") as file:
                return file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return b""


def kind_of(path: Path) -> str | None:
    """A key of `_STARTS`. Faults further on are left for the reader."""
    kinds = _KINDS.get(path.suffix.lower(), ())
    start = start_of(path) if kinds else b""
    return next((kind for kind in kinds if _STARTS[kind].match(start)), None)


def read_bytes(path: Path, most: int) -> bytes:
    if path.stat().st_size > most:
        raise OverLimit(f"{path}: larger than {most // 10**6:,} MB. Use a part of it.")
    return path.read_bytes()


def read_lines(path: Path, most: int) -> list[str]:
    """Stripped, and with the blank ones, so that they can be counted."""
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := read_bytes(path, most).decode("utf-8-sig")):
            return [line.strip() for line in re.split(r"\r\n?|\n", text.replace("\ufeff", "").removesuffix("\x1a"))]
    raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.")


def children(folder: Path) -> tuple[dict[str, Path], list[Path]]:
    """Its folders, by their names in lower case, and its files."""
    folders, files = class_folders(folder, None, [])
    return {each.name.lower(): each for each in folders}, files


def twins(folder: Path, own: Sequence[str], other: Sequence[str]) -> Iterator[Path]:
    """The folders that differ from this in its last part of the `own` names, as labels/train/ from images/train/."""
    parts = absolute(folder).parts
    if at := max((number for number, part in enumerate(parts) if part.lower() in own), default=0):
        with suppress(OSError):
            beside = children(Path(*parts[:at]))[0]
            found = (beside[name].joinpath(*parts[at + 1 :]) for name in other if name in beside)
            found = (each if folder.is_absolute() else Path(os.path.relpath(each)) for each in found)
            yield from filter(is_folder, found)


def _key(path: Path) -> tuple[str, ...]:
    """What an image's path has in common with its label file's."""
    parts = (part.lower() for part in absolute(path).parent.parts)
    return *(part for part in parts if part not in (*IMAGE_FOLDERS, *LABEL_FOLDERS)), path.stem.casefold()


class Photos:
    """Finds each label file's image. The name that a file states is often stale, so its own name comes first."""

    def __init__(self, images: Iterable[Path]) -> None:
        self._by_key: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in images:
            self._by_key[_key(image)].append(image)
            self._by_stem[image.stem.casefold()].append(image)

    def find(self, label: Path, stated: str) -> Path | None:
        name = PureWindowsPath(stated)
        if not (found := self._by_key.get(_key(label))):
            with suppress(InputError):
                return Path(os.path.normpath(locate(stated, label.parent)))
            found = self._by_stem.get(label.stem.casefold()) or self._by_stem.get(name.stem.casefold(), [])
        if found[1:]:
            found = [each for each in found if each.name.casefold() == name.name.casefold()] or found
            found = [each for each in found if each.parent == label.parent] or found
        if found[1:]:
            raise InputError(f"may be for {found[0]} or {found[1]}. Put it beside its image, under the same name.")
        return found[0] if found else None


def no_image(stated: str) -> InputError:
    called = f"{quote(stated)}, or " if stated else ""
    return InputError(
        f"found no image {called}of this file's name. Put it beside it, or give its folder with --images."
    )
