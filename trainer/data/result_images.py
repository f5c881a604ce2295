"""A folder with an image of results for each picture: masks, or overlays."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kinegrove.edge.errors import InputError
from kinegrove.export.container import replace_file
from kinegrove.firmware_runner.files.outputs import Kind
from kinegrove.trainer.data.paths import folded
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import refuse

# In each file's header. It tells earlier results, which may be replaced, from photos and masks that were drawn.
MARK = "kinegrove predict"


def is_result(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as file:
            return MARK.encode() == file.info.get("comment") or file.info.get("Software") == MARK
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _result(path: Path) -> str | None:
    return None if is_result(path) else "was not written by `predict`"


class ResultImages:
    """Files in `folder`, named as the pictures are under `root`, but with `suffix`: .png or .jpg.

    Two pictures that would share a name are refused. `outputs` are for `check_outputs`.
    """

    def __init__(self, folder: Path, suffix: str, pictures: Sequence[Picture], root: Path) -> None:
        if folder == Path("-") or folder.suffix.lower() in (".png", ".jpg", ".jpeg", ".json", ".jsonl"):
            raise InputError(f"{folder}: this output is a folder, with a file for each image. Give a folder's name.")
        self.folder, self._suffix = folder, suffix
        self._paths = {
            each.path: folder / Path(os.path.relpath(each.path, root)).with_suffix(suffix) for each in pictures
        }
        self.outputs: list[tuple[Path, Kind]] = []
        owners: dict[str, Path] = {}
        problems = []
        for image, path in self._paths.items():
            owner = owners.setdefault(folded(str(path)), image)
            if owner is image:
                self.outputs.append((path, _result))
            elif os.path.realpath(owner) != os.path.realpath(image):
                problems.append(f"{image} and {owner} would both be saved as {path}. Rename one, or remove it.")
        refuse(problems)

    def save(self, picture: Picture, image: NDArray[np.uint8]) -> None:
        """`image` is grey or BGR."""
        content, pixels = io.BytesIO(), Image.fromarray(image[..., ::-1] if image.ndim == 3 else image)
        if self._suffix == ".png":
            header = PngInfo()
            header.add_text("Software", MARK)
            pixels.save(content, "PNG", pnginfo=header)
        else:
            pixels.save(content, "JPEG", quality=90, subsampling=0, comment=MARK)
        replace_file(self._paths[picture.path], content.getvalue())
