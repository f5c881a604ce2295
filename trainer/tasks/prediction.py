"""The pictures that `predict` is given, and the files that it writes."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.runner import PictureRunner
from kinegrove.export.container import replace_file
from kinegrove.firmware_runner.files.names import check_name
from kinegrove.firmware_runner.files.outputs import Kind, check_outputs, ends
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.overlay.drawing import draw_results
from kinegrove.trainer.data.boxes.dataset import pictures_to_predict
from kinegrove.trainer.data.paths import absolute, real
from kinegrove.trainer.data.pictures import Picture, map_pictures
from kinegrove.trainer.data.result_images import ResultImages, is_result
from kinegrove.trainer.jobs.workers import Workers, per_thread

COCO_START, COCO_END = rb'\[(\]\n\Z|{"image_id": .*?, "category_id": )', rb', "file_name": "([^"\\]|\\.)*"}\]\n\Z'


class Prediction:
    """A task asks once for somewhere to save its results, and every output is checked then."""

    def __init__(
        self, task: str, source: Path, images: Path | None, output: Path, overlays: Path | None, inputs: Sequence[Path]
    ) -> None:
        self._task, self.source, self.output = task, source, output
        self.pictures, self._root = _find_pictures(source, images, [overlays, output])
        self._overlays = ResultImages(overlays, ".jpg", self.pictures, self._root) if overlays else None
        self._inputs = [source, *inputs, *(each.path for each in self.pictures)]

    def masks(self) -> ResultImages:
        masks = ResultImages(self.output, ".png", self.pictures, self._root)
        self._check(masks.outputs)
        return masks

    def results(self, start: bytes, end: bytes, workers: Workers) -> Callable[[bytes, int], None]:
        """Saves a file's content and tells its count of results. The patterns match the ends of this task's files."""

        def kind(path: Path) -> str | None:
            head, tail = ends(path)
            ours = re.match(start, head) and (head == b"[]\n" or re.search(end, tail))
            return None if ours else f"is not from `predict --task {self._task}`"

        def save(content: bytes, count: int) -> None:
            if self.output == Path("-"):
                sys.stdout.buffer.write(content + b"\n")
            else:
                replace_file(self.output, content + b"\n")
                workers.say(f"Saved {self.output}: {count:,} results.")

        check_name(self.output, ".json")
        self._check([] if self.output == Path("-") else [(self.output, kind)])
        return save

    def draw(
        self,
        make: Callable[[], PictureRunner[Any]],
        workers: Workers,
        boxes: Mapping[Picture, NDArray[Any]] | None = None,
    ) -> None:
        """Saves any overlays, of all pictures or in the given `boxes` alone. Each thread calls `make` once."""
        if overlays := self._overlays:
            runner = per_thread(make)

            def draw(picture: Picture, image: NDArray[np.uint8]) -> None:
                result = runner().still(Pyramid(image.shape).load(image), *([boxes[picture][:, :4]] if boxes else []))
                draw_results(image, [result], lambda x, y: (round(x), round(y)))
                overlays.save(picture, image)

            count = len(map_pictures("Drawing", draw, list(boxes or self.pictures), workers))
            workers.say(f"Saved {overlays.folder}: {count:,} overlays.")

    def _check(self, outputs: Sequence[tuple[Path, Kind]]) -> None:
        check_outputs([*(self._overlays.outputs if self._overlays else ()), *outputs], self._inputs)


def _lies_in(path: Path, folder: Path) -> bool:
    return real(path).is_relative_to(os.path.realpath(folder))


def _find_pictures(source: Path, images: Path | None, outputs: Sequence[Path | None]) -> tuple[list[Picture], Path]:
    """The pictures, and the folder that their names start from. Earlier results in the `outputs` are passed over."""
    if source.suffix.lower() == ".csv":
        raise InputError(f"{source}: a CSV file, which is for train and eval. Give an image, a folder or a COCO file.")
    pictures = pictures_to_predict(source, images, say)
    if not source.is_dir():
        try:
            return pictures, Path(os.path.commonpath([absolute(each.path.parent) for each in pictures]))
        except ValueError:
            raise InputError(f"{source}: its images lie on several drives. Put them on one.") from None
    inner = [folder for folder in outputs if folder and _lies_in(folder, source)]
    photos = [
        each for each in pictures if not (any(_lies_in(each.path, own) for own in inner) and is_result(each.path))
    ]
    return [replace(each, id=number) for number, each in enumerate(photos or pictures, 1)], source
