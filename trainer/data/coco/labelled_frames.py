"""The COCO file that `autolabel` writes and `review` corrects. Each change is made to what is on the disk just then."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.export.container import replace_file
from kinegrove.trainer.jobs.claims import claimed

NAME, IMAGES = "labels.json", "images"
MAX_BYTES = 200_000_000

Coco = dict[str, Any]


def new_coco(classes: Sequence[str], model_labelled: dict[str, Any]) -> Coco:
    description = f"Model-labelled by {model_labelled['teacher']}. Doubtful boxes are crowd regions."
    return {
        "info": {"description": description, "model_labelled": model_labelled},
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "images": [],
        "annotations": [],
    }


def add_annotation(coco: Coco, image: int, category: int, xyxy: Sequence[float], crowd: bool, **more: Any) -> None:
    """The annotations stay in the order of their ids."""
    left, top, right, bottom = xyxy
    width, height = round(right - left, 1), round(bottom - top, 1)
    number = max((each["id"] for each in coco["annotations"][-1:]), default=0) + 1
    box = {"bbox": [left, top, width, height], "area": round(width * height, 1), "iscrowd": int(crowd)}
    coco["annotations"].append({"id": number, "image_id": image, "category_id": category, **box, **more})


def _is_ours(coco: Any) -> bool:
    def all_have(key: str, **kinds: type | tuple[type, ...]) -> bool:
        return all(isinstance(each[name], kind) for each in coco[key] for name, kind in kinds.items())

    try:
        coco["annotations"].sort(key=lambda each: each["id"])
        return (
            isinstance(coco["info"]["model_labelled"]["teacher"], str)
            and all_have("categories", id=int, name=str)
            and all_have("images", id=int, file_name=str, width=int, height=int)
            and all_have("annotations", id=int, image_id=int, category_id=int, bbox=list)
            and all([type(side) in (int, float) for side in each["bbox"]] == [True] * 4 for each in coco["annotations"])
        )
    except (AttributeError, KeyError, TypeError):
        return False


def read_labelled(path: Path) -> Coco:
    try:
        coco: Any = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
    except (ValueError, RecursionError):
        coco = None
    if not _is_ours(coco):
        raise InputError(f"{path} is not a file that `kinegrove autolabel` wrote, or it is damaged.")
    return dict(coco)


@contextmanager
def changing(path: Path, first: Coco | None = None) -> Iterator[Coco]:
    """Its content, or `first` if there is no file yet. It is saved when the block ends without an error."""
    with claimed(path):
        coco = read_labelled(path) if first is None or path.exists() else first
        yield coco
        replace_file(path, json.dumps(coco).encode())
