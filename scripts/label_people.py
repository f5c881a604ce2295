"""The COCO files from which the starter learns people. Boxes are model-labelled, by YOLOX-Nano, but for Penn-Fudan's.

Only sure, upright people become objects. Whatever else the network takes for a person is a crowd, which counts
neither way.
"""

import json
from itertools import starmap
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.yolox import Yolox
from scripts.paste_people import paste_groups
from scripts.sources import things, video_frames

SURE = 0.7
LSP_UNUSED = 300  # The last photos of lsp-upright, which the starter's detector has never seen.
# Width over height: the most for an upright person, and the range for one whom the lower edge surely cuts.
WIDEST, CUT_WIDTHS = 0.5, (0.53, 1.2)
# The frames from one taken to the next, and the most from a video.
VIDEOS = {"weizmann": (25, 2), "kth-sample": (45, 10), "ut-interaction": (30, 3), "ur-fall": (20, 10)}


def _annotation(box: Any, crowd: bool) -> dict[str, Any]:
    return {"bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()], "iscrowd": int(crowd), "category_id": 1}


def _people(network: Yolox, path: Path, whole: bool = True) -> list[dict[str, Any]]:
    """Without `whole`, only those at the lower edge are objects."""
    image: Any = cv2.imread(str(path))
    boxes, scores = network(image)
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    cut = (CUT_WIDTHS[0] * height < width) & (width < CUT_WIDTHS[1] * height)
    upright = np.where(boxes[:, 3] > 0.97 * len(image), cut, whole & (width < WIDEST * height))
    return [_annotation(box, not own) for box, own in zip(boxes, upright & (scores >= SURE), strict=True)]


def _photos(file: Path) -> list[Path]:
    return [file.parent / each["file_name"] for each in json.loads(file.read_bytes())["images"]]


def _save(path: Path, labelled: dict[Path, list[dict[str, Any]]]) -> Path:
    images = [{"id": number, "file_name": str(photo)} for number, photo in enumerate(labelled)]
    objects = (each | {"image_id": number} for number, own in enumerate(labelled.values()) for each in own)
    annotations = [each | {"id": number} for number, each in enumerate(objects)]
    categories = [{"id": 1, "name": "person"}]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


def people_files(root: Path, yolox: Path, scratch: Path) -> list[Path]:
    """No test photo of any set is used, nor a frame of `tracks`, `hall` or `nobody`."""
    root, network = root.resolve(), Yolox(yolox)
    pedestrians = root / "pennfudan/train.json"
    groups = paste_groups(pedestrians, root / "no-people", scratch)
    files = [
        pedestrians,
        _save(scratch / "groups.json", {path: list(starmap(_annotation, own)) for path, own in groups}),
    ]
    held_out = _photos(root / "lsp-upright/whole_test.json")
    sources = {
        "athletes": sorted({*_photos(root / "lsp-upright/train.json")[:-LSP_UNUSED]} - {*held_out}),
        "buffy": _photos(root / "buffy/train.json"),
        "frames": list(video_frames(root, VIDEOS, scratch)),
    }
    for name, paths in sources.items():
        labelled = {path: _people(network, path, name != "buffy") for path in paths}  # Furniture hides its legs.
        useful = {path: own for path, own in labelled.items() if not all(each["iscrowd"] for each in own)}
        files.append(_save(scratch / f"{name}.json", useful))
    labelled = {path: [each | {"iscrowd": 1} for each in _people(network, path)] for path in things(root)}
    return [*files, _save(scratch / "things.json", labelled)]
