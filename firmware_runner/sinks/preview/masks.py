"""The masks of results as one small picture, which the preview lays over the frame."""

import av
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED, Detections, Segments
from kinegrove.firmware_runner.overlay.palette import PALETTE, object_colours

LONGEST_SIDE = 480
OPACITY = 102


def mask_layer(segments: Segments | None, objects: Detections | None) -> bytes | None:
    """A translucent PNG that spans the frame, with objects over classes and the surest on top. None without masks."""
    masks = objects._masks if objects else None
    size = segments.mask.shape if segments else masks.size if masks else None
    if size is None:
        return None
    step = -(-max(size) // LONGEST_SIDE)
    down, across = (_middles(side, -(-side // step)) for side in size)
    layer = segments.mask[np.ix_(down, across)] if segments else np.full((len(down), len(across)), UNLABELLED, np.uint8)
    if objects and masks:
        each = zip(objects.xyxy[:, :2].astype(int), masks.patches, object_colours(objects, segments), strict=True)
        for (left, top), patch, colour in reversed(list(each)):
            rows = slice(*down.searchsorted([top, top + len(patch)]))
            columns = slice(*across.searchsorted([left, left + patch.shape[1]]))
            layer[rows, columns][patch[np.ix_(down[rows] - top, across[columns] - left)]] = colour
    return _png(layer)


def _middles(side: int, count: int) -> NDArray[np.intp]:
    """The pixel at the middle of each of `count` equal parts of a side."""
    return (2 * np.arange(count) + 1) * side // (2 * count)


def _png(layer: NDArray[np.uint8]) -> bytes:
    opacity = np.where(np.arange(len(PALETTE)) == UNLABELLED, 0, OPACITY)
    palette = np.column_stack([opacity, PALETTE]).astype(np.uint8)
    encoder = av.CodecContext.create("png", "w")
    (encoder.height, encoder.width), encoder.pix_fmt, encoder.thread_count = layer.shape, "pal8", 1
    picture = av.VideoFrame.from_ndarray((layer, palette), format="pal8")  # type: ignore[arg-type]
    return b"".join(map(bytes, [*encoder.encode(picture), *encoder.encode(None)]))
