"""Reads and writes COCO results: a flat list of scored boxes."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.coco.fields import (
    has_area,
    load_json,
    looks_normalised,
    noting,
    parse_box,
    parse_id,
    parse_number,
)
from kinegrove.trainer.problems import refuse

MAX_RESULTS = 15_000_000  # 100 for each image of COCO's train2017 make 11,800,000.


def read_boxes(path: Path, images: Mapping[int | str, Path]) -> dict[int | str, NDArray[np.float32]]:
    """Left, top, right, bottom and score, (n, 5), for each image id. Boxes with no area are left out.

    Tools mix 7 and "7", so an id that is among `images` takes the type that it has there. A row whose `file_name`
    is not that of its image is refused: a folder's ids shift when a photo is added.
    """
    rows = load_json(path, MAX_RESULTS, "boxes")
    if not isinstance(rows, list):
        raise InputError(f'{path}: not COCO results. Give a list of objects with "image_id" and "bbox".')
    if len(rows) > MAX_RESULTS:
        raise InputError(f"{path}: more than {MAX_RESULTS:,} boxes. Keep the best-scoring ones.")
    problems: list[str] = []
    boxes: dict[int | str, list[tuple[float, ...]]] = {}
    ids = {str(image_id): image_id for image_id in images}
    in_pixels = False
    for number, row in enumerate(rows, 1):
        with noting(problems, path, "result", number, row) as fields:
            image_id, box = parse_id(fields, "image_id"), parse_box(fields.get("bbox"))
            score = 1.0 if fields.get("score") is None else parse_number(fields["score"], "score")
            image_id, stated = ids.setdefault(str(image_id), image_id), fields.get("file_name")
            if stated and image_id in images and PureWindowsPath(str(stated)).name != images[image_id].name:
                raise InputError(
                    f"it was found in {stated}, but image_id {image_id} is now {images[image_id]}. "
                    "Give the same images as then, or find the boxes again."
                )
            if has_area(box):
                boxes.setdefault(image_id, []).append((*box, score))
                in_pixels |= not looks_normalised(box)
    if boxes and not in_pixels:
        problems.append(f"{path}: the boxes look normalised to 0..1. Give them in pixels.")
    refuse(problems)
    return {image_id: np.array(found, np.float32) for image_id, found in boxes.items()}


def box_results(
    image_id: int | str,
    xyxy: NDArray[np.floating[Any]],
    confidence: NDArray[np.floating[Any]],
    category_ids: Sequence[int] | NDArray[np.integer[Any]],
) -> list[dict[str, Any]]:
    """The rows for one image. `category_ids` has an id for each box."""
    return [
        {
            "image_id": image_id,
            "category_id": int(category_id),
            "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
            "score": round(score, 8),  # Fewer places would tie sure boxes, and change AP.
        }
        for (left, top, right, bottom), score, category_id in zip(
            xyxy.tolist(), confidence.tolist(), category_ids, strict=True
        )
    ]
