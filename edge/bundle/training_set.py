"""What a bundle keeps of the examples that a task learned from, so that `eval` can tell them from a true test."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields


class TrainingSet(NamedTuple):
    """Perceptual `hashes` (n, 16), of which each example in turn has the next of its `counts`.

    Pictures also have `checksums` of their pixels.
    """

    hashes: NDArray[np.uint8]
    counts: NDArray[np.uint8]
    checksums: NDArray[np.int32] | None = None

    @classmethod
    def read(cls, task: Fields) -> "TrainingSet | None":
        """None if the task's section has none, as in format 1."""
        if "training_set" not in task.content:
            return None
        fields = task.section("training_set")
        counts = fields.array("counts", np.uint8, None)
        checksums = fields.array("checksums", np.int32, len(counts)) if "checksums" in fields.content else None
        return cls(fields.array("hashes", np.uint8, int(counts.sum()), 16), counts, checksums)
