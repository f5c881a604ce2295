"""Reads index PNGs. Pillow does it, as OpenCV turns a palette's indices into colours."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import MAX_SIDE
from kinegrove.edge.results import UNLABELLED
from kinegrove.trainer.data.image_files import MAX_BYTES, declares_too_much
from kinegrove.trainer.problems import unreadable

SAVE_AS = "Export the masks as grey or palette PNGs, whose values are class indices."

_BIT_DEPTH = 24  # Its offset in every PNG.


def read_indices(path: Path, size: tuple[int, int], classes: int | None) -> NDArray[np.uint8]:
    """The mask of an image of `size` (width, height). Every value is under `classes`, if known, or `UNLABELLED`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB. {SAVE_AS}")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(unreadable(error)) from None
    try:
        values = _decode(content, size, classes or 0)
        if classes:
            _check_indices(values, classes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"{path}: damaged, or not a PNG. {SAVE_AS}") from None
    return values.astype(np.uint8)


def _decode(content: bytes, size: tuple[int, int], classes: int) -> NDArray[Any]:
    if declares_too_much(content):
        raise InputError(f"a side is longer than {MAX_SIDE} pixels. Export the mask at the size of its image.")
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as file:
        if file.format != "PNG":
            raise InputError(f"a JPEG in all but name, and JPEG alters values. {SAVE_AS}")
        if sorted(file.size) != sorted(size):  # Before any pixel is unpacked.
            raise InputError(f"{_sizes(file.size, size)} Use the image that was labelled, or export the mask again.")
        ImageOps.exif_transpose(file, in_place=True)
        if file.size != size:
            raise InputError(
                f"{_sizes(file.size, size)} They are swapped, as when a labelling tool ignores the EXIF turn. "
                "Turn the mask to match, or remove the image's EXIF tag."
            )
        values = np.asarray(file)
        if file.mode == "P":
            _check_palette(values, np.reshape(file.getpalette() or [], (-1, 3)), classes)
        if values.ndim == 2:
            return values.astype(np.uint8) if file.mode == "1" else values
        if content[_BIT_DEPTH] == 16:  # Pillow keeps only the high byte of these.
            raise InputError(f"16 bits with colour or transparency. {SAVE_AS}")
        if file.mode != "LA" and (values[..., 1:3] != values[..., :1]).any():
            raise InputError(f"a colour picture, which does not say which colour is which class. {SAVE_AS}")
        return values[..., 0]


def _sizes(mask: tuple[int, int], image: tuple[int, int]) -> str:
    return "the mask is {}x{}, but its image is {}x{}.".format(*mask, *image)


def _check_palette(values: NDArray[Any], palette: NDArray[Any], classes: int) -> None:
    """PNG optimisers turn a grey mask into a palette of its greys, whose indices then mean nothing."""
    used = np.flatnonzero(np.bincount(values.ravel())[: len(palette)])
    greys = palette[used, 0]
    could_be_indices = (palette[used] == greys[:, None]).all() and ((greys < classes) | (greys == UNLABELLED)).all()
    if could_be_indices and ((greys != used) & (greys > 0) & (greys < classes)).any():
        raise InputError(
            "the classes could be the palette's indices or its greys, which differ. "
            "Save the mask as 8-bit grey, and do not optimise it."
        )


def _check_indices(values: NDArray[Any], classes: int) -> None:
    strange = np.unique(values[(values >= classes) & (values != UNLABELLED)]).tolist()
    if not strange:
        return
    fix = "Add the missing classes, or export indices with no smoothing or scaling."
    if strange == [classes]:
        fix = "Lines count from 0: if 0 is the background, give it the first line."
    shown = ", ".join(map(str, strange[:5])) + (", ..." if len(strange) > 5 else "")
    raise InputError(
        f"holds the index {shown}, but classes.txt names 0 to {classes - 1}, and {UNLABELLED} is unlabelled. {fix}"
    )
