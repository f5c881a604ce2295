"""Reads what describes a YOLO data set: Ultralytics' data.yaml, Darknet's obj.data, or a list of class names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.entries import Category, check_count, named_category
from kinegrove.trainer.data.boxes.files import (
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    MAX_NAMES_BYTES,
    children,
    kind_of,
    read_lines,
    twins,
)
from kinegrove.trainer.data.paths import absolute, exists, is_file
from kinegrove.trainer.data.split_folders import TEST, TRAIN, VALIDATION
from kinegrove.trainer.problems import quote

_NAME_LISTS = re.compile(r"(?i)classes\.txt|.*\.names|_darknet\.labels")
_USUAL = ("data.yaml", "dataset.yaml", "obj.data")
_NULLS = ("", "~", "null", "Null", "NULL", "None")


@dataclass(frozen=True, slots=True)
class Settings:
    """`splits` has the folders and lists of each, as they are written. `root` is the `path` that they start from."""

    path: Path
    classes: dict[int, Category]
    splits: dict[str, list[str]] = field(default_factory=dict)
    root: str = ""
    pose_numbers: int = 0  # Those that follow a box.

    def places(self, images: Path | None) -> dict[str, list[Path]]:
        """The folders and lists of the splits that are all there.

        `path` is often that of another machine. Roboflow writes ../train/images for a folder beside the file.
        """
        beside, stated = self.path.parent, self.root.replace("\\", "/")
        roots = [*([images] if images else []), beside / stated, beside, Path(stated)]
        for root, exact in ((root, exact) for exact in (True, False) for root in roots[: None if stated else -1]):
            for strip in ("../", ""):
                splits = {split: [each.removeprefix(strip) for each in own] for split, own in self.splits.items()}
                if any(follow(each, root, exact) for own in splits.values() for each in own):
                    found = {split: [follow(each, root) for each in own] for split, own in splits.items()}
                    return {split: list(filter(None, own)) for split, own in found.items() if all(own)}
        return {}


def follow(entry: str, root: Path, exact: bool = False) -> Path | None:
    """What `entry` names from `root`. Unless `exact`, its first folders may be another machine's."""
    parts = PureWindowsPath(entry).parts
    ends = [Path(*parts[n:]) for n in range(max(1, len(parts) - 8), 0 if exact else len(parts))]
    for end in (Path(entry.replace("\\", "/")), *(each for each in ends if str(each).lower() not in IMAGE_FOLDERS)):
        if exists(path := os.path.normpath(root / end)):
            return Path(path)
    return None


def settings_in(files: list[Path]) -> Path | None:
    """The data.yaml or obj.data among a folder's files."""
    found = [each for each in files if each.suffix.lower() in (".yaml", ".yml", ".data") and kind_of(each)]
    found = [each for name in _USUAL for each in found if each.name.lower() == name][:1] or found
    if found[1:]:
        raise InputError(f"{found[0].parent} holds both {found[0].name} and {found[1].name}. Name the one to use.")
    return found[0] if found else None


def _near(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (own for name, own in children(folder)[0].items() if name in (*LABEL_FOLDERS, *IMAGE_FOLDERS))
    for labels in twins(folder, IMAGE_FOLDERS, LABEL_FOLDERS):
        yield from (labels, labels.parent)
    yield from absolute(folder).parents[:2]


def nearest_settings(folder: Path) -> Settings:
    """For images that are named without theirs, such as one split's."""
    for place in _near(folder):
        with suppress(PermissionError):
            files = children(place)[1]
            if path := settings_in(files):
                return read_settings(path)
            if lists := [each for each in files if _NAME_LISTS.fullmatch(each.name)]:
                if any(_listed_names(each) != _listed_names(lists[0]) for each in lists[1:]):
                    raise InputError(f"{place} holds lists of different classes, such as {lists[0].name}. Keep one.")
                return Settings(lists[0], _listed_names(lists[0]))
    raise InputError(f"{folder}: YOLO labels, but no names for their classes. Add a classes.txt, with a name a line.")


def read_settings(path: Path) -> Settings:
    """Only names and paths are taken. Nothing is built from a tag, and `download` is never run."""
    fields = _darknet_fields(path) if path.suffix.lower() == ".data" else _yaml_fields(path)
    splits = {}
    for split in (*TRAIN, *VALIDATION, *TEST):
        if (value := fields.get(split, "")) not in (*_NULLS, []):
            entries = _texts(path, split, value if isinstance(value, list) else [value])
            splits[split] = [each.replace("\\", "/") for each in entries]
    (root,) = _texts(path, "path", [fields.get("path", "")])
    numbers = 0
    if "kpt_shape" in fields:
        shape = _texts(path, "kpt_shape", fields["kpt_shape"])
        if len(shape) != 2:
            raise InputError(f"{path}: kpt_shape is not two numbers. Give it as in [17, 3].")
        numbers = _whole(path, "kpt_shape", shape[0]) * _whole(path, "kpt_shape", shape[1])
    return Settings(path, _classes(path, fields), splits, "" if root in _NULLS else root, numbers)


def _darknet_fields(path: Path) -> dict[str, Any]:
    pairs = (line.partition("#")[0].partition("=") for line in read_lines(path, MAX_NAMES_BYTES))
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _yaml_fields(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_NAMES_BYTES:
        raise InputError(f"{path}: larger than {MAX_NAMES_BYTES // 10**6} MB. Give the data set's data.yaml.")
    try:
        # This loader gives only text, so a class may be called no, null or 010.
        fields = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).splitlines()[0]
        raise InputError(f"{path}: not valid YAML ({cause}). Correct it, and save it as UTF-8.") from None
    return {key.lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}


def _texts(path: Path, key: str, values: object) -> list[str]:
    """Other values are never shown, as YAML's aliases can make them endless."""
    if not isinstance(values, list) or not all(isinstance(each, str) and "\0" not in each for each in values):
        raise InputError(f"{path}: {key} is not in the form that Ultralytics reads. Correct it.")
    return values


def _whole(path: Path, key: str, value: object) -> int:
    (text,) = _texts(path, key, [value])
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"{path}: {key} has {quote(text)}. Give a whole number.")
    return int(text)


def _classes(path: Path, fields: dict[str, Any]) -> dict[int, Category]:
    names, count = fields.get("names"), _whole(path, "nc", fields["nc"]) if "nc" in fields else None
    if isinstance(names, str) and names:
        if not ((listing := follow(names, path.parent)) and is_file(listing)):
            raise InputError(f"{path}: names is {quote(names)}, which is no file. List the classes, as in [cat, dog].")
        return _listed_names(listing)
    if not names:
        if not count:
            raise InputError(f"{path}: no names. List the classes, as in names: [cat, dog].")
        check_count(path, "categories", count)
        names = [f"class_{index}" for index in range(count)]
    indices = [_whole(path, "names", key) for key in names] if isinstance(names, dict) else range(len(names))
    texts = _texts(path, "names", list(names.values()) if isinstance(names, dict) else names)
    if count not in (None, len(texts)):
        raise InputError(f"{path}: nc is {count}, but there are {len(texts)} names. Make them agree.")
    return _categories(path, dict(sorted(zip(indices, texts, strict=True))))


def _listed_names(path: Path) -> dict[int, Category]:
    return _categories(path, dict(enumerate("\n".join(read_lines(path, MAX_NAMES_BYTES)).rstrip().split("\n"))))


def _categories(path: Path, names: dict[int, str]) -> dict[int, Category]:
    """Their ids count from 1, as in COCO."""
    check_count(path, "categories", len(names))
    try:
        return {index: named_category(name, f"class {index}")._replace(id=index + 1) for index, name in names.items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
