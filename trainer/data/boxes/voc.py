"""Reads Pascal VOC: an XML file for each image, and the lists of ImageSets/Main."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.entries import (
    Entry,
    Listing,
    Object,
    Reading,
    boxed,
    check_count,
    named_category,
    upright_box,
)
from kinegrove.trainer.data.boxes.files import (
    MAX_LABEL_BYTES,
    MAX_LIST_BYTES,
    Photos,
    children,
    no_image,
    read_bytes,
    read_lines,
)
from kinegrove.trainer.data.boxes.sidecars import read_sidecars
from kinegrove.trainer.data.coco.fields import parse_number, show, stated_size
from kinegrove.trainer.data.coco.masks import parse_mask
from kinegrove.trainer.data.image_files import image_size
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.pictures import Picture, check_size
from kinegrove.trainer.data.xml_files import parse_xml
from kinegrove.trainer.problems import gathering, quote

_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read_image_set(root: Path, listing: Path, reading: Reading) -> Listing:
    """The images that a file of ImageSets/Main lists. In a class's own list, 1, 0 or -1 follows each name."""
    folder, lines = children(root)[0].get("annotations", root), read_lines(listing, MAX_LIST_BYTES)
    check_count(listing, "images", sum(map(bool, lines)))
    files = []
    for number, line in enumerate(lines, 1):
        if line:
            with gathering(reading.problems, f"{listing}, line {number}"):
                files.append(_annotation(line, folder))
    return read_sidecars(read_voc, root, list(dict.fromkeys(files)), reading, whole=False)


def _annotation(line: str, folder: Path) -> Path:
    for name in dict.fromkeys((line, line.rsplit(None, 1)[0], line.rsplit(".", 1)[0])):
        try:
            return locate(f"{name}.xml", folder)
        except InputError:
            continue
    raise InputError(f"no file {quote(f'{line}.xml')} in {folder}. Remove the line, or name another list.")


def read_voc(path: Path, photos: Photos, reading: Reading) -> Entry | None:
    root = parse_xml(path, read_bytes(path, MAX_LABEL_BYTES), "Pascal VOC")
    if root.tag != "annotation":
        return None
    try:
        if not (image := photos.find(path, name := _text(root, "filename"))):
            raise no_image(name)
        size = stated_size(width=_text(root, "size/width"), height=_text(root, "size/height"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if size:
        check_size(image, image_size(image), size, str(path))
    entry = Entry(replace(Picture.unlabelled(image, 0), size=size))
    # An object's parts, such as its head, lie inside its element and are passed over.
    for number, element in enumerate(root.findall("object") if reading.need else (), 1):
        with gathering(reading.problems, where := f"{path}, object {number}"):
            if found := _read_object(element, _shifts(root), entry.picture, reading.masks, where):
                entry.objects.append(found)
    return entry


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _shifts(root: Element) -> tuple[int, int]:
    """What the writer added to a box's low edges, and to its high ones.

    VOC counts pixels from 1 and includes the last. Roboflow adds 1 to every number, and CVAT to none.
    """
    if _text(root, "source/database").startswith("roboflow"):
        return 1, 1
    return (0, 0) if _text(root, "source/annotation") == _text(root, "source/image") == "Unknown" else (1, 0)


def _read_object(element: Element, shifts: tuple[int, int], picture: Picture, masks: bool, where: str) -> Object | None:
    category = named_category(_text(element, "name") or None, "name")
    if (crowd := _FLAGS.get(_text(element, "difficult").lower())) is None:
        raise InputError(f"difficult is {show(_text(element, 'difficult'))}. Give 0 or 1.")
    if (edges := element.find("bndbox")) is None:
        raise InputError("no bndbox. Export the objects with their boxes.")
    left, top, right, bottom = (parse_number(_text(edges, key), key) for key in ("xmin", "ymin", "xmax", "ymax"))
    if right < left or bottom < top:
        raise InputError("xmax or ymax is below xmin or ymin. Give the left, top, right and bottom edges.")
    low, high = shifts
    box = left and left - low, top and top - low, right - high, bottom - high  # A writer that counts from 1 has no 0.
    if max(right, bottom) <= 1 and (right % 1 or bottom % 1):
        raise InputError("the box looks normalised to 0..1. Give it in pixels.")
    for attribute in element.iterfind("attributes/attribute[name='rotation']"):
        if (degrees := parse_number(_text(attribute, "value") or 0, "rotation")) % 180:
            box = upright_box(box, degrees)
    found = boxed(category, box, crowd, picture)
    if found and masks and (polygon := element.find("polygon")) is not None:
        values = {each.tag: each.text for each in polygon}
        keys = (f"{axis}{number}" for number in range(1, len(values) // 2 + 1) for axis in "xy")
        outline = [parse_number(values.get(key), key) - high for key in keys]
        return found._replace(mask=parse_mask(outline, box, where))
    return found
