"""What the frozen models are held to."""

import zlib

import numpy as np

from tests.scenes import scene


def answers(pipeline, task, image):
    """All that the Python API gives for a still, as JSON values."""
    result = getattr(pipeline, {"detector": "detect", "image": "classify"}.get(task, task))(image)
    mask = getattr(result, "mask", None)
    return result.to_dict() | ({} if mask is None else {"mask": [*mask.shape, zlib.crc32(np.uint8(mask))]})


def with_novelty(content, limit):
    """The packed `content` of a frozen action bundle, which has no `novelty`, with one as format 1 wrote it."""
    limits = {"dtype": "<f4", "shape": [3], "data": np.full(3, limit, "<f4").tobytes()}
    content["tasks"]["action"]["novelty"] = {"sharpening": 8.0, "limits": limits}
    return content


def events(pipeline):
    """Actions back to back, a rest, a brief action, a faint one, and one cut off by a gap and the end."""
    images = [*scene("sweep", 50, 7), *scene("bounce", 50, 7), *scene("still", 60, 7), *scene("slant", 14, 7)]
    images += [*scene("still", 60, 7), *(150 + each // 4 for each in scene("sweep", 50, 7)), *scene("slant", 100, 3)]
    times = np.arange(len(images)) / 25
    times[-40:] += 60
    results = [result for image, time in zip(images, times, strict=True) for result in pipeline.push(image, time)]
    lines = [result.to_dict() for result in results + pipeline.flush()]
    return [f"{line['time']} {line['label']} {line['state']}" for line in lines if line["type"] == "event"]
