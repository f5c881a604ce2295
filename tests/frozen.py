"""What the frozen models of the tasks on stills are held to."""

import zlib

import numpy as np


def answers(pipeline, task, image):
    """All that the Python API gives for a still, as JSON values."""
    result = getattr(pipeline, {"detector": "detect", "image": "classify"}.get(task, task))(image)
    mask = getattr(result, "mask", None)
    return result.to_dict() | ({} if mask is None else {"mask": [*mask.shape, zlib.crc32(np.uint8(mask))]})
