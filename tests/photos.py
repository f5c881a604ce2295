"""Drawn photos of two kinds of object, tall lamps and wide carts, among clutter."""

import json

import cv2
import numpy as np
from pycocotools import mask as coco

KINDS = {"lamp": (3, 0.4), "cart": (7, 1.5)}  # Category id, and width over height.


def clutter(rng, size=(240, 400)):
    image = cv2.resize(rng.integers(90, 200, (4, 6, 3), np.uint8), size[::-1], interpolation=cv2.INTER_CUBIC)
    for _ in range(12):
        ends = rng.integers(size[::-1], size=(2, 2)).tolist()
        cv2.line(image, *ends, rng.integers(60, 220, 3).tolist(), int(rng.integers(1, 6)))
    return image


def draw(image, kind, left, top, height):
    """Returns the object's left, top, width and height."""
    width, ink = round(KINDS[kind][1] * height), (30, 30, 30)
    if kind == "lamp":
        cv2.circle(image, (left + width // 2, top + width // 2), width // 2, (240, 250, 250), -1)
        cv2.circle(image, (left + width // 2, top + width // 2), width // 2, ink, 3)
        cv2.fillPoly(image, [np.add([(width // 2, width), (0, height), (width, height)], (left, top))], ink)
    else:
        cv2.rectangle(image, (left, top), (left + width, top + height // 2), (40, 40, 160), -1)
        for x in (left + height // 4, left + width - height // 4):
            cv2.circle(image, (x, top + 3 * height // 4), height // 4, ink, -1)
    return [left, top, width, height]


def outline(kind, box):
    """The pixels that `draw` gives an object in a `photo`."""
    image = np.zeros((240, 400, 3), np.uint8)
    draw(image, kind, box[0], box[1], box[3])
    return image.any(axis=2)


def segmentation(kind, box):
    """Polygons for a lamp, and RLE for a cart."""
    mask = outline(kind, box).astype(np.uint8, order="F")
    if kind == "lamp":
        parts = cv2.findContours(np.ascontiguousarray(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [(part + 0.5).ravel().tolist() for part in parts]
    return {"size": mask.shape, "counts": coco.encode(mask)["counts"].decode()}


def photo(seed):
    """An image with one object of each kind, and their boxes."""
    rng = np.random.default_rng(seed)
    image = clutter(rng)
    lefts = (rng.integers(5, 60), rng.integers(150, 190)) if seed % 2 else (rng.integers(260, 330), rng.integers(5, 40))
    tops, heights = rng.integers(5, 90, 2).tolist(), rng.integers(100, 135, 2).tolist()
    return image, {kind: draw(image, kind, int(lefts[n]), tops[n], heights[n]) for n, kind in enumerate(KINDS)}


def write_photos(folder, seeds, masks=False):
    """A COCO file beside its images, and a folder `empty` of photos with no object."""
    (folder / "empty").mkdir(parents=True)
    content = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n, "name": name} for name, (n, _) in KINDS.items()],
    }
    for seed in seeds:
        image, boxes = photo(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), image)
        cv2.imwrite(str(folder / f"empty/{seed}.png"), clutter(np.random.default_rng([seed, 1]), (120, 160)))
        content["images"].append({"id": seed + 10, "file_name": f"{seed}.png", "width": 400, "height": 240})
        for kind, box in boxes.items():
            row = {"image_id": seed + 10, "category_id": KINDS[kind][0], "bbox": box, "area": box[2] * box[3]}
            row |= {"segmentation": segmentation(kind, box)} if masks else {}
            content["annotations"].append({"id": len(content["annotations"]) + 1, "iscrowd": 0, **row})
    (folder / "photos.json").write_text(json.dumps(content))
    return folder / "photos.json"
