"""Finds and reads still images."""

import io
import os
import threading
import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.errors import InputError
from edge.pipeline import MAX_SIDE
from firmware_runner.video import STILL_SUFFIXES, VIDEO_SUFFIXES
from trainer.folders import walk_files
from trainer.problems import refuse

MAX_BYTES = 1_000_000_000
_HEIC = frozenset({".heic", ".heif"})
_ADVICE = "Give a folder of JPEG or PNG files."
_WARNINGS = threading.Lock()  # Their filters belong to the whole process.

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def declares_too_much(content: bytes) -> bool:
    """Whether an image's header states a side past the limit. OpenCV cannot tell a size without decoding."""
    with _WARNINGS, warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(io.BytesIO(content)) as header:
                return max(header.size) > MAX_SIDE
        except Image.DecompressionBombError:
            return True
        except Exception:  # Pillow's readers raise many kinds. The decoder will name the fault.
            return False


def read_image(path: Path) -> NDArray[np.uint8]:
    """The picture as it is shown (EXIF applied), as C-contiguous BGR of shape (H, W, 3)."""
    if path.suffix.lower() in VIDEO_SUFFIXES - STILL_SUFFIXES:
        raise InputError(f"{path}: a video, not an image. `kinegrove run` takes videos.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB. Give a smaller image.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give an image that can be read.") from None
    if not content:
        raise InputError(f"{path}: the file is empty. Copy it again, or remove it.")
    too_large = f"{path}: a side is longer than {MAX_SIDE} pixels. Scale the image down, with any labels."
    if declares_too_much(content):
        raise InputError(too_large)
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise InputError(too_large) from None
        image = None
    if image is None:
        cause = "HEIC cannot be read" if path.suffix.lower() in _HEIC else "damaged, or not an image"
        raise InputError(f"{path}: {cause}. Save it as JPEG or PNG, or remove it.")
    if max(image.shape[:2]) > MAX_SIDE:
        raise InputError(too_large)
    return np.ascontiguousarray(image, np.uint8)


def list_images(folder: Path, fix: str = _ADVICE) -> list[Path]:
    """As `find_images`, with every problem in one InputError."""
    problems: list[str] = []
    images = find_images(folder, problems, fix)
    refuse(problems)
    return images


def find_images(folder: Path, problems: list[str], fix: str = _ADVICE) -> list[Path]:
    """The images at any depth under `folder`, sorted, without clutter. `fix` is the advice if there is none."""
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        problems.append(f"{folder}: not a folder. Give a folder of images.")
        return []
    known = len(problems)
    files = list(walk_files(folder, problems))
    images = sorted(path for path in files if path.suffix.lower() in STILL_SUFFIXES)
    stems = {path.with_suffix("") for path in images}
    if heic := [path for path in files if path.suffix.lower() in _HEIC and path.with_suffix("") not in stems]:
        problems.append(
            f"{folder}: {len(heic)} photo(s), first {min(heic).name}, are HEIC, which cannot be read. "
            "Convert them to JPEG or PNG."
        )
    if images or len(problems) > known:
        return images
    if any(path.suffix.lower() in VIDEO_SUFFIXES for path in files):
        problems.append(f"{folder}: holds videos, but no image. Save frames from them as JPEG or PNG.")
    else:
        problems.append(f"{folder}: holds no image. {fix}")
    return []
