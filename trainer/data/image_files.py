"""Finds and reads still images."""

import io
import re
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps
from pillow_heif import register_heif_opener

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import MAX_SIDE
from kinegrove.firmware_runner.video.reading import HEIC_SUFFIXES, STILL_SUFFIXES, VIDEO_SUFFIXES
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.paths import is_folder

MAX_BYTES = 1_000_000_000
SENSOR_BITS = (10, 12, 14, 16)
_PNM_MAXIMUM = re.compile(rb"P[2356](?:(?:\s|#[^\n]*\n)+(\d{1,9})){3}")
_ADVICE = "Give a folder of JPEG or PNG files."
_WARNINGS = threading.Lock()  # Their filters belong to the whole process.

# 0 is silent. An older OpenCV, such as an Intel Mac may get, has the function at the top level.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)
register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _header(content: bytes) -> tuple[float, dict[Any, Any]]:
    """An image's longer side and its metadata, if Pillow can tell. OpenCV cannot, without decoding."""
    with _WARNINGS, warnings.catch_warnings(action="ignore"):
        try:
            with Image.open(io.BytesIO(content)) as header:
                return max(header.size), header.info
        except Image.DecompressionBombError:
            return np.inf, {}
        except Exception:  # Pillow's readers raise many kinds. The decoder will name the fault.
            return 0, {}


def declares_too_much(content: bytes) -> bool:
    """Whether an image's header states a side past the limit."""
    return _header(content)[0] > MAX_SIDE


def _decode_heif(content: bytes) -> NDArray[Any] | None:
    """HEIC and AVIF, whose tiles and turns OpenCV does not know."""
    try:
        with Image.open(io.BytesIO(content), formats=["AVIF", "HEIF"]) as file:
            return np.asarray(ImageOps.exif_transpose(file).convert("RGB"))[..., ::-1]
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError):
        return None


def _decode(content: bytes) -> NDArray[Any] | None:
    if content[4:8] == b"ftyp":
        return _decode_heif(content)
    encoded = np.frombuffer(content, np.uint8)
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image is None or image.dtype == np.uint8:
        return image
    if image.dtype == np.uint16:
        return np.minimum(256 * image.astype(np.uint32) // _levels(image, content), 255)
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)


def _levels(image: NDArray[Any], content: bytes) -> int:
    """How many of a 16-bit file's levels reach from black to white. A sensor's values are often stored unscaled."""
    if (pnm := _PNM_MAXIMUM.match(content)) and (maximum := int(pnm[1])) < 0xFFFF:
        return maximum + 1
    brightest = int(image.max())
    bits = next(bits for bits in SENSOR_BITS if brightest < 1 << bits)
    # A picture is truly dark if it was widened from 8 bits, or has the colour profile that an editor gives.
    if bits < 16 and _header(content)[1].keys().isdisjoint({"icc_profile", "srgb"}):
        return 1 << (bits if (image % 257).any() and (image % 256).any() else 16)
    return 1 << 16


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
    return decode_image(content, path)


def decode_image(content: bytes, path: object) -> NDArray[np.uint8]:
    """As `read_image`, for the content of a file that messages call `path`."""
    if not content:
        raise InputError(f"{path}: the file is empty. Copy it again, or remove it.")
    too_large = f"{path}: a side is longer than {MAX_SIDE} pixels. Scale the image down, with any labels."
    if declares_too_much(content):
        raise InputError(too_large)
    try:
        image = _decode(content)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise InputError(too_large) from None
        image = None
    if image is None:
        raise InputError(f"{path}: damaged, or not an image. Save it as JPEG or PNG, or remove it.")
    if max(image.shape[:2]) > MAX_SIDE:
        raise InputError(too_large)
    return np.ascontiguousarray(image, np.uint8)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height of what `read_image` gives. The usual formats need no decoding for that."""
    with _WARNINGS, warnings.catch_warnings(action="ignore"), suppress(Exception):  # The decoder will name the fault.
        with Image.open(path, formats=["JPEG", "PNG", "BMP"]) as header:
            exif, (width, height) = Image.Exif(), header.size
            exif.load(header.info.get("exif", b""))  # Pillow's own look-up also heeds XMP, which OpenCV does not.
        if header.format != "PNG" or not exif:
            return (height, width) if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else (width, height)
    height, width = read_image(path).shape[:2]
    return width, height


def find_images(folder: Path, problems: list[str], fix: str = _ADVICE) -> list[Path]:
    """The images at any depth under `folder`, sorted, without clutter. `fix` is the advice if there is none."""
    if not is_folder(folder):
        problems.append(f"{folder}: not a folder. Give a folder of images.")
        return []
    known = len(problems)
    files = list(walk_files(folder, problems))
    stills = [path for path in files if path.suffix.lower() in STILL_SUFFIXES]
    # A HEIC photo beside its converted copy would count twice.
    converted = {path.with_suffix("") for path in stills if path.suffix.lower() not in HEIC_SUFFIXES}
    images = sorted(
        path for path in stills if path.suffix.lower() not in HEIC_SUFFIXES or path.with_suffix("") not in converted
    )
    if images or len(problems) > known:
        return images
    if any(path.suffix.lower() in VIDEO_SUFFIXES for path in files):
        problems.append(f"{folder}: holds videos, but no image. Save frames from them as JPEG or PNG.")
    else:
        problems.append(f"{folder}: holds no image. {fix}")
    return []
