"""128-bit hashes that differ in few bits between copies of a picture or of a movement, however they were saved.

A hash holds the signs of fixed random projections of a band-passed thumbnail (Charikar's SimHash), so the share of
bits that differ estimates the angle between two thumbnails, over pi. The first word's projections are even from left
to right and the second's are odd, so a mirror image's hash is the same but for an inverted second word.
Bundles store these hashes: a change here makes them forget what they learned from.
"""

import hashlib
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.firmware_runner.video.reading import Frame

Hashes = NDArray[np.uint64]  # (n, 2)

PICTURE_SIDE, MOTION_SIDE = 16, 32
LAG, LAGS = 0.2, 3  # A movement is the changes over this many steps of this many seconds.
STRONG = 0.5  # Of a clip's strongest movement. Weaker ones, such as a clock's, recur in other clips.
KEYS, KEY_SPACING = 32, 0.5  # The most movements that stand for a clip, and the least seconds between them.
ROBOFLOW = re.compile(r"(.+_[A-Za-z]{3,4})\.rf\.[0-9A-Za-z]+")  # Its augmented copies keep the original's name.


class Fingerprint(NamedTuple):
    """An example is a copy of another if its `probes` are near the other's `keys`."""

    keys: Hashes
    probes: Hashes

    @classmethod
    def of(cls, packed: bytes) -> "Fingerprint":
        return cls(as_hashes(packed), as_hashes(packed))


@cache
def _projections(planes: int, side: int) -> NDArray[np.float32]:
    """(128, planes * side * side) of 1 and -1. They come from SHAKE, which no library's upgrade can change."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"kinegrove").digest(8 * planes * side * side), np.uint8))
    left = (2 * bits.astype(np.float32) - 1).reshape(2, 64, planes, side, side // 2)
    right = left[..., ::-1] * np.array([1, -1], np.float32).reshape(2, 1, 1, 1, 1)
    return np.concatenate([left, right], axis=-1).reshape(128, -1)


def _signs(planes: NDArray[Any]) -> bytes:
    return np.packbits(_projections(*planes.shape[:2]) @ planes.ravel() > 0).tobytes()


def as_hashes(packed: bytes) -> Hashes:
    return np.frombuffer(packed, np.uint64).reshape(-1, 2).copy()


def _detail(grey: NDArray[Any], side: int) -> NDArray[Any]:
    """A thumbnail less its blur, at unit length. Without the blur's share, all pictures with a sky would look alike."""
    small: NDArray[Any] = cv2.resize(grey, (4 * side, 4 * side), interpolation=cv2.INTER_AREA).astype(np.float32)
    small = cv2.resize(small, (side, side), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 32 / side, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(detail / (np.linalg.norm(detail) + 1), np.float32)


def _picture_hash(grey: NDArray[Any]) -> bytes:
    if np.ptp(grey) == 0:  # It has no detail to tell it from another blank.
        return exact_hash(int(grey.flat[0]))
    detail = _detail(grey, PICTURE_SIDE)
    return _signs((np.sign(detail) * np.sqrt(np.abs(detail)))[None])  # So that no one edge outweighs the rest.


class PictureHash(NamedTuple):
    """`checksum` is of the pixels, and tells apart the pictures of one scene, which look the same."""

    perceptual: bytes = b""
    checksum: int = 0


def picture_hash(image: NDArray[np.uint8]) -> PictureHash:
    """Of a BGR image."""
    return PictureHash(_picture_hash(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), zlib.crc32(image.tobytes()) >> 1)


def exact_hash(value: object) -> bytes:
    """One that is near no other value's."""
    return hashlib.shake_128(ascii(value).encode()).digest(16)


def original_hash(path: Path) -> bytes:
    """Of the name of the picture that this is an augmented copy of, or nothing if its name does not tell."""
    return exact_hash(original[1]) if (original := ROBOFLOW.fullmatch(path.stem)) else b""


class MotionHasher:
    """Takes a clip's grey frames. Clips of one camera share their background, so it is the changes that are hashed."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, NDArray[Any]]] = deque()
        self._moments: list[tuple[float, float, bytes]] = []  # Strength, time and hash.
        self._still = b""

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.push(frame.image, frame.time)
            yield frame

    def push(self, grey: NDArray[np.uint8], time: float) -> None:
        self._still = self._still or _picture_hash(grey)
        self._recent.append((time, _detail(grey, MOTION_SIDE)))
        while len(self._recent) > 1 and self._recent[1][0] < time - LAG * LAGS:
            self._recent.popleft()
        ages = time - np.array([when for when, _ in self._recent])
        nearest = np.abs(ages - LAG * np.arange(LAGS + 1)[:, None]).argmin(axis=1)
        changes = np.diff([self._recent[number][1] for number in nearest], axis=0)
        if strength := float(np.linalg.norm(changes)):
            self._moments.append((strength, time, _signs(changes)))

    def fingerprint(self) -> Fingerprint:
        """A clip in which nothing changes at all has the hash of its picture."""
        moments = sorted(self._moments, reverse=True)
        strong = [each for each in moments if each[0] >= STRONG * moments[0][0]]
        keys: dict[float, bytes] = {}
        for _, time, own in strong:
            if len(keys) < KEYS and all(abs(time - other) >= KEY_SPACING for other in keys):
                keys[time] = own
        probes = b"".join(own for *_, own in strong)
        return Fingerprint(as_hashes(b"".join(keys.values()) or self._still), as_hashes(probes or self._still))
