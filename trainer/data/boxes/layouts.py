"""Tells by its content which format a file or folder of labelled boxes has, and which splits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES
from kinegrove.trainer.data.boxes.entries import Listing, Reader, Reading
from kinegrove.trainer.data.boxes.files import IMAGE_FOLDERS, LABEL_FOLDERS, children, kind_of, start_of, twins
from kinegrove.trainer.data.boxes.labelme import read_labelme
from kinegrove.trainer.data.boxes.sidecars import read_sidecars
from kinegrove.trainer.data.boxes.voc import read_image_set, read_voc
from kinegrove.trainer.data.boxes.yolo import read_yolo
from kinegrove.trainer.data.boxes.yolo_settings import read_settings, settings_in
from kinegrove.trainer.data.coco.file import read_file
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.paths import absolute, is_file, is_folder
from kinegrove.trainer.data.split_folders import TEST, TRAIN, VALIDATION
from kinegrove.trainer.problems import quote

WHOLE, LEARNED, HELD_OUT = "", (*TRAIN, "trainval"), (*TEST, *VALIDATION)
_SUFFIXES = {"Pascal VOC": ".xml", "labelme": ".json", "YOLO": ".txt"}


class Part(NamedTuple):
    """A split, or all of the data. `place` is what messages call it, or None if the user named just that."""

    place: str | None
    read: Reader


def find_parts(path: Path, images: Path | None, nested: bool = True) -> dict[str, Part]:
    """By the names of the splits, or under `WHOLE`. Empty for a folder with no labels.

    Unless `nested`, labels are not looked for in folders that may be classes.
    """
    return _of_folder(path, images, nested) if is_folder(path) else _of_file(path, images)


def holds_boxes(path: Path) -> bool:
    """Whether `path` holds labels in another form than one COCO file. Their faults are left for the reader to name."""
    if not is_folder(path):
        return kind_of(path) not in (None, "COCO", "YOLO") or _is_list(path)
    try:
        return bool(find_parts(path, None, nested=False))
    except InputError:
        return True
    except OSError:
        return False


def _is_list(path: Path) -> bool:
    """Of images. A MOTChallenge file, or a CSV file, has this suffix too."""
    first = start_of(path).lstrip().split(b"\n")[0].strip() if path.suffix.lower() == ".txt" else b""
    return bool(first) and (_in_image_sets(path) or first.decode("latin-1").lower().endswith(tuple(STILL_SUFFIXES)))


def _in_image_sets(path: Path) -> bool:
    return absolute(path).parent.parent.name.lower() == "imagesets"


def _of_file(path: Path, images: Path | None) -> dict[str, Part]:
    kind, suffix = kind_of(path), path.suffix.lower()
    read: Reader = partial(read_file, path)
    if kind == "YOLO settings" or (suffix in (".yaml", ".yml") and is_file(path)):
        return _of_settings(path, images)
    if suffix == ".zip":
        raise InputError(f"{path} is an archive. Unzip it, and name the folder.")
    if kind == "YOLO":
        raise InputError(f"{path}: one image's YOLO labels. Name the data set's folder, or its data.yaml.")
    if kind == "labelme":
        read = partial(read_labelme, path.parent, [path], whole=False)
    elif kind == "Pascal VOC":
        read = partial(read_sidecars, read_voc, path.parent, [path], whole=False)
    elif suffix == ".xml" and is_file(path):
        raise InputError(f"{path}: not Pascal VOC, whose root is <annotation>. Export as that, COCO or YOLO.")
    elif _is_list(path) and _in_image_sets(path):
        read = partial(read_image_set, (path if path.parents[2:] else absolute(path)).parents[2], path)
    elif _is_list(path):
        read = partial(read_yolo, None, [path])
    return {WHOLE: Part(None, read)}


def _of_settings(path: Path, images: Path | None) -> dict[str, Part]:
    """A held-out split that is not there is passed over, as Roboflow lists all three whatever it exports."""
    settings = read_settings(path)
    if not settings.splits:
        return _of_splits(path.parent, images, True) or {
            WHOLE: Part(f"{path.parent} (YOLO)", partial(read_yolo, settings, [path.parent]))
        }

    def absent(split: str, reading: Reading) -> Listing:
        entries = " and ".join(map(quote, settings.splits[split][:5]))
        raise InputError(f"{path}: {split} names {entries}, which cannot be found from there. Correct it, or `path`.")

    parts = {
        split: Part(f"{' and '.join(map(str, places))} (YOLO)", partial(read_yolo, settings, places))
        for split, places in settings.places(images).items()
    }
    return parts | {
        f"{split} (not found)" if parts and split in HELD_OUT else split: Part(None, partial(absent, split))
        for split in settings.splits
        if split not in parts
    }


def _of_folder(folder: Path, images: Path | None, nested: bool, is_split: bool = False) -> dict[str, Part]:
    folders, files = children(folder)
    if settings := settings_in(files):
        return _of_settings(settings, images)
    annotations = children(folders["annotations"])[1] if "annotations" in folders else []
    parts = _of_coco_files(folder, files) or _of_coco_files(folder, annotations) or _of_image_sets(folder)
    if not (parts or is_split):
        parts = _of_splits(folder, images, nested)
    if not parts and len(folders) == 1 and not files and folders.keys().isdisjoint({*IMAGE_FOLDERS, *LABEL_FOLDERS}):
        (inner,) = folders.values()  # As unzipping leaves it, or VOCdevkit.
        return {} if inner.is_symlink() else _of_folder(inner, images, nested, is_split)
    return parts or _of_label_files(folder, nested)


def _of_coco_files(folder: Path, files: list[Path]) -> dict[str, Part]:
    """One file, or several whose names tell their splits."""
    found = [each for each in files if each.suffix.lower() == ".json" and kind_of(each) == "COCO"]
    parts: dict[str, Part] = {}
    for path in found:
        words = set(re.findall("[a-z]+", path.stem.lower())) & {*LEARNED, *HELD_OUT}
        if found[1:] and (len(words) != 1 or words & parts.keys()):
            names = ", ".join(each.name for each in found[:5])
            raise InputError(f"{path.parent} holds several COCO files ({names}). Name those to use.")
        parts[words.pop() if found[1:] else WHOLE] = Part(str(path), partial(_read_coco_in, folder, path))
    return parts


def _read_coco_in(folder: Path, path: Path, reading: Reading) -> Listing:
    """The images of annotations/instances_NAME.json are in images/NAME/ or NAME/, as CVAT and COCO itself have them."""
    if path.parent != folder and not reading.images:
        name = path.stem.rsplit("_", 1)[-1]
        places = filter(is_folder, (folder / "images" / name, folder / name, folder / "images"))
        reading = replace(reading, images=next(places, folder))
    return read_file(path, reading)


def _of_image_sets(folder: Path) -> dict[str, Part]:
    folders = children(folder)[0]
    main = children(folders["imagesets"])[0].get("main") if {"annotations", "imagesets"} <= folders.keys() else None
    return {
        each.stem.lower(): Part(f"{each} (Pascal VOC)", partial(read_image_set, folder, each))
        for each in (children(main)[1] if main else ())
        if each.stem.lower() in (*LEARNED, *HELD_OUT) and _is_list(each)
    }


def _of_splits(folder: Path, images: Path | None, nested: bool) -> dict[str, Part]:
    """Folders such as train/, or images/train/. A class may be called train too, but then stands alone among others."""
    own = children(folder)[0]
    for folders in (own, *(children(own[name])[0] for name in IMAGE_FOLDERS if name in own)):
        named = {name: each for name, each in folders.items() if name in (*LEARNED, *HELD_OUT)}
        if named and len(named) >= min(len(folders), 2):
            found = {name: _of_folder(each, images, nested, True) for name, each in named.items()}
            if any(found.values()):
                # Test images often come without their labels.
                return {
                    name: parts.get(WHOLE) or parts[name] for name, parts in found.items() if {WHOLE, name} & {*parts}
                }
    return {}


def _label_files(folder: Path, nested: bool) -> Iterator[Path]:
    for place in (folder, *twins(folder, IMAGE_FOLDERS, LABEL_FOLDERS)):
        if nested:
            yield from walk_files(place, [])
            continue
        folders, files = children(place)
        yield from files
        for name in (*LABEL_FOLDERS, *IMAGE_FOLDERS):
            yield from walk_files(folders[name], []) if name in folders else ()


def _of_label_files(folder: Path, nested: bool) -> dict[str, Part]:
    """A file for each image. Where labels were converted, the format that has all of the images is read."""
    files = list(_label_files(folder, nested))
    stems: dict[str, set[str]] = defaultdict(set)
    for each in files:
        if (kind := kind_of(each)) in _SUFFIXES:
            stems[kind].add(each.stem)
    if not (nested or any(each.suffix.lower() in STILL_SUFFIXES for each in files)):
        stems.pop("YOLO", None)  # Rows of numbers beside videos are something else.
    if not stems:
        return {}
    everything = set().union(*stems.values())
    if not (kind := next((kind for kind in _SUFFIXES if stems.get(kind) == everything), None)):
        kinds = " and ".join(stems)
        raise InputError(f"{folder} holds {kinds} labels, of different images. Save them all in one format.")
    own = [each for each in files if each.suffix.lower() == _SUFFIXES[kind]]  # Damaged ones too, to be named.
    readers: dict[str, Reader] = {
        "Pascal VOC": partial(read_sidecars, read_voc, folder, own),
        "labelme": partial(read_labelme, folder, own),
        "YOLO": partial(read_yolo, None, [folder]),
    }
    return {WHOLE: Part(f"{folder} ({kind})", readers[kind])}
