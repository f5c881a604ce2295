"""The command `predict`: a model's results for still images, and overlays that show them."""

import json
import os
import re
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.bundle import Bundle
from edge.errors import InputError
from edge.outputs import check_outputs, ends
from edge.pipeline import Pipeline, checked_options
from export.bundle import load_model
from export.container import replace_file
from firmware_runner.drawing import draw_results
from firmware_runner.output_files import encode
from kinegrove._output_names import check_name
from kinegrove._workstation import WHOLE_IMAGE_TASKS, trainer_module
from trainer.coco.dataset import pictures_to_predict
from trainer.coco.results import read_boxes
from trainer.options import Scoring, refuse_unused
from trainer.pictures import Picture, map_pictures
from trainer.result_images import ResultImages, is_result
from trainer.stills.segment.dataset import IMAGES, holds_masks
from trainer.workers import Workers, start_workers

METHODS = {"pose": "pose", "detector": "detect", "image": "classify", "segment": "segment"}
_COCO_START, _COCO_END = rb'\[{"image_id": .*?, "category_id": ', rb', "file_name": "([^"\\]|\\.)*"}\]\n\Z'
SIGNATURES = {  # How each task's file starts and ends. A pose's last list is its keypoints.
    "detector": (_COCO_START, rb"[^\]]" + _COCO_END),
    "pose": (_COCO_START, rb"\]" + _COCO_END),
    "image": (rb'{"path": ".*", "label": ".*", "scores": {', rb"}\n\Z"),
}


def predict(
    source: Path,
    task: str,
    output: Path,
    model: Path,
    images: Path | None,
    boxes: Path | None,
    min_height: float | None,
    overlays: Path | None,
) -> None:
    options, commands = (
        Scoring(boxes=boxes, min_height=checked_options(min_height, None)[0]),
        trainer_module(task, "commands"),
    )
    refuse_unused(task, options, commands)
    if task in WHOLE_IMAGE_TASKS:
        source = source / IMAGES if holds_masks(source) else source
    if boxes and min_height is not None:
        raise InputError("--min-height is for detection, which --boxes replaces. Leave one out.")
    bundle = load_model(model)
    chosen = bundle.model(task)
    pictures, root = _find_pictures(source, images, [overlays, output if task == "segment" else None])
    drawn = ResultImages(overlays, ".jpg", pictures, root) if overlays else None
    outputs = [*drawn.outputs] if drawn else []
    if task == "segment":
        masks = ResultImages(output, ".png", pictures, root)
        outputs += masks.outputs
    elif output != Path("-"):
        check_name(output, ".json")
        outputs.append((output, partial(_predictions, task)))
    check_outputs(outputs, [source, model, *filter(None, [boxes]), *(each.path for each in pictures)])

    with start_workers(None) as workers:
        if task == "segment":
            commands.predict(chosen, pictures, masks.save, workers)
            workers.say(f"Saved {output}: {len(pictures):,} masks.")
        elif task == "image":
            rows = commands.predict(chosen, pictures, source.suffix.lower() == ".json", workers)
            _write(output, b"\n".join(map(encode, rows)), len(rows), workers)
        else:
            rows = commands.predict(chosen, pictures, options, workers)
            _write(output, json.dumps(rows).encode(), len(rows), workers)
        if drawn:
            count = _draw(bundle, task, min_height, pictures, boxes, drawn, workers)
            workers.say(f"Saved {overlays}: {count:,} overlays.")


def _predictions(task: str, path: Path) -> str | None:
    """The kind of output."""
    (head, tail), (first, last) = ends(path), SIGNATURES[task]
    ours = (head == b"[]\n" and task != "image") or (re.match(first, head) and re.search(last, tail))
    return None if ours else f"is not from `predict --task {task}`"


def _lies_in(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _find_pictures(source: Path, images: Path | None, outputs: Sequence[Path | None]) -> tuple[list[Picture], Path]:
    """The pictures, and the folder that their names start from. Earlier results in the `outputs` are passed over."""
    if source.suffix.lower() == ".csv":
        raise InputError(f"{source}: a CSV file, which is for train and eval. Give an image, a folder or a COCO file.")
    pictures = pictures_to_predict(source, images)
    if not source.is_dir():
        return pictures, Path(os.path.commonpath([os.path.abspath(each.path.parent) for each in pictures]))  # noqa: PTH100
    inner = [folder for folder in outputs if folder and _lies_in(folder, source)]
    photos = [
        each for each in pictures if not (any(_lies_in(each.path, own) for own in inner) and is_result(each.path))
    ]
    return [replace(each, id=number) for number, each in enumerate(photos or pictures, 1)], source


def _write(output: Path, content: bytes, count: int, workers: Workers) -> None:
    if output == Path("-"):
        sys.stdout.buffer.write(content + b"\n")
    else:
        replace_file(output, content + b"\n")
        workers.say(f"Saved {output}: {count:,} results.")


def _draw(
    bundle: Bundle,
    task: str,
    min_height: float | None,
    pictures: Sequence[Picture],
    boxes: Path | None,
    overlays: ResultImages,
    workers: Workers,
) -> int:
    """A pass of its own, with the model's threshold, since COCO results hold unlikely objects too."""
    given = read_boxes(boxes, {each.id: each.path for each in pictures}) if boxes else {}
    local = threading.local()

    def draw(picture: Picture, image: NDArray[np.uint8]) -> None:
        if not hasattr(local, "find"):
            local.find = getattr(Pipeline(bundle, [task], min_height=min_height), METHODS[task])
        result: Any = local.find(image, given[picture.id][:, :4]) if boxes else local.find(image)
        draw_results(image, [result], lambda x, y: (round(x), round(y)))
        overlays.save(picture, image)

    return len(map_pictures("Drawing", draw, [each for each in pictures if not boxes or each.id in given], workers))
