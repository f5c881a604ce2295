"""A folder with an image of results for each picture: masks, or overlays."""

import io
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from edge.errors import InputError
from export.container import replace_file
from trainer.pictures import Picture
from trainer.problems import refuse

# In each file's header. It tells earlier results, which may be replaced, from photos and masks that were drawn.
MARK = "kinegrove predict"


def is_result(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as file:
            return MARK.encode() == file.info.get("comment") or file.info.get("Software") == MARK
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


class ResultImages:
    """Files in `folder`, named as the pictures are under `root`, but with `suffix`: .png or .jpg.

    Names that would lose a result or harm a file are refused here, before anything is written.
    """

    def __init__(self, folder: Path, suffix: str, pictures: Sequence[Picture], root: Path) -> None:
        if folder == Path("-") or folder.suffix.lower() in (".png", ".jpg", ".jpeg", ".json", ".jsonl"):
            raise InputError(f"{folder}: this output is a folder, with a file for each image. Give a folder's name.")
        nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.exists(each))  # noqa: PTH110
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another output path.")
        self._suffix = suffix
        self._paths = {
            each.path: folder / Path(os.path.relpath(each.path, root)).with_suffix(suffix) for each in pictures
        }
        inputs = {os.path.realpath(path) for path in self._paths}
        owners: dict[str, Path] = {}
        problems, occupied = [], []
        for image, path in self._paths.items():
            # Folded, as the folder may be on a disk that ignores case and the composition of accents.
            owner = owners.setdefault(unicodedata.normalize("NFC", str(path)).casefold(), image)
            if os.path.realpath(owner) != os.path.realpath(image):
                problems.append(f"{image} and {owner} would both be saved as {path}. Rename one, or remove it.")
            if os.path.realpath(path) in inputs or (os.path.lexists(path) and not (path.is_file() and is_result(path))):
                occupied.append(path)
        if occupied:
            raise InputError(
                f"{len(occupied):,} file(s) would be overwritten, first {occupied[0]}, which is an input or was not "
                "written by predict. Choose another folder."
            )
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
