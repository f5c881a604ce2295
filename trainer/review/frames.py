"""The frames that `autolabel` has labelled, whose boxes the user removes, draws and renames."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.coco.labelled_frames import Coco, add_annotation, changing, read_labelled
from kinegrove.trainer.review.undo import Stale, Undos

SAME_PLACE = 0.7  # The overlap of a box with its like in another frame.

Json = dict[str, Any]


@dataclass(frozen=True)
class Still:
    """Image `number` of the COCO `file`."""

    id: str
    file: Path
    number: int
    image: Path
    summary: Json


def _xyxy(annotation: Json) -> list[float]:
    left, top, width, height = annotation["bbox"]
    return [left, top, round(left + width, 1), round(top + height, 1)]


def _key(annotation: Json) -> str:
    """By content, as an id is given again after a removal."""
    content = [annotation.get(key) or 0 for key in ("image_id", "category_id", "bbox", "iscrowd")]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def _summary(image: Json, annotations: Sequence[Json]) -> Json:
    doubtful = sum(bool(each.get("iscrowd")) for each in annotations)
    counts = {"boxes": len(annotations) - doubtful, "doubtful": doubtful, "doubt": doubtful / (1 + doubtful)}
    whence = {"source": str(image.get("video") or image.get("photo") or image["file_name"]), "time": image.get("time")}
    return {"type": "frame", "name": image["file_name"], "checked": bool(image.get("checked")), **counts, **whence}


def stills_of(file: Path) -> Iterator[Still]:
    coco, own = read_labelled(file), defaultdict(list)
    for annotation in coco["annotations"]:
        own[annotation["image_id"]].append(annotation)
    for image in coco["images"]:
        number = hashlib.sha256(os.fsencode(file) + b"%d" % image["id"]).hexdigest()[:16]
        summary = _summary(image, own[image["id"]]) | {"id": number}
        yield Still(number, file, image["id"], file.parent / image["file_name"], summary)


def _image(coco: Coco, still: Still) -> Json:
    for image in coco["images"]:
        if image["id"] == still.number:
            return image  # type: ignore[no-any-return]
    raise Stale("That frame is no longer in the file.")


def standing(still: Still) -> Json:
    coco = read_labelled(still.file)
    names, image = {each["id"]: each["name"] for each in coco["categories"]}, _image(coco, still)
    own = [each for each in coco["annotations"] if each["image_id"] == still.number]
    boxes = [
        {"id": _key(a), "label": names.get(a["category_id"], ""), "xyxy": _xyxy(a), "doubtful": bool(a.get("iscrowd"))}
        for a in own
    ]
    size, summary = (image["width"], image["height"]), _summary(image, own)
    return {"id": still.id, "size": size, "boxes": boxes, "classes": list(names.values()), "summary": summary}


def _add(coco: Coco, image: Json, box: Any) -> None:
    categories = {each["name"]: each["id"] for each in coco["categories"]}
    try:
        category, sides = categories[box["label"]], np.array(box["xyxy"], float).reshape(4)
    except (KeyError, TypeError, ValueError):
        raise InputError("A box needs four sides, and one of the file's classes.") from None
    sides = sides.clip(0, (image["width"], image["height"]) * 2).round(1)
    if not (sides[2:] - sides[:2] >= 1).all():
        raise InputError("That box is under a pixel wide or tall.")
    add_annotation(coco, image["id"], category, sides.tolist(), bool(box.get("doubtful")), corrected=True)


def _alike(coco: Coco, one: Json) -> list[Json]:
    """The boxes of its class that lie in its place, in the frames of its video."""
    videos = {each["id"]: (each.get("video"), each["width"], each["height"]) for each in coco["images"]}
    of = videos[one["image_id"]], one["category_id"]
    others = [each for each in coco["annotations"] if (videos.get(each["image_id"]), each["category_id"]) == of]
    shared = overlaps(np.array([_xyxy(one)]), np.array(list(map(_xyxy, others))))[0]
    return [each for each, own in zip(others, shared, strict=True) if own >= SAME_PLACE or each is one]


class Corrections:
    def __init__(self) -> None:
        self._undos = Undos[tuple[Still, list[Json], set[str], bool]]()

    def change(self, still: Still, remove: str, add: Any, everywhere: bool, checked: bool) -> Json:
        """Removes the box with that id, or `everywhere` its likes too, and adds one. Gives a token for `undo`, how
        many boxes went, and the id of the new one.
        """
        with changing(still.file) as coco:
            image = _image(coco, still)
            removed = [
                each for each in coco["annotations"] if each["image_id"] == still.number and _key(each) == remove
            ]
            if remove and not removed:
                raise Stale
            removed = _alike(coco, removed[0]) if everywhere and removed else removed
            gone = {each["id"] for each in removed}
            coco["annotations"] = [each for each in coco["annotations"] if each["id"] not in gone]
            if add is not None:
                _add(coco, image, add)
            added, before = {_key(coco["annotations"][-1])} if add is not None else set(), bool(image.get("checked"))
            if checked:
                image["checked"] = True
        token = self._undos.add((still, removed, added, before))
        return {"undo": token, "removed": len(removed), "added": min(added, default=None)}

    def undo(self, token: str) -> Still | None:
        """None if the token is not of a change to a frame."""
        if token not in self._undos:
            return None
        still, removed, added, checked = self._undos[token]
        with changing(still.file) as coco:
            if not added <= set(map(_key, coco["annotations"])):
                raise Stale
            kept = [each for each in coco["annotations"] if _key(each) not in added]
            first = max((each["id"] for each in kept), default=0) + 1
            coco["annotations"] = kept + [each | {"id": number} for number, each in enumerate(removed, first)]
            _image(coco, still)["checked"] = checked
        del self._undos[token]
        return still
