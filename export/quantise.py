"""Narrows the float tables of a checkpoint to the integers that kernels read."""

from typing import Any

import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.tasks import TASKS


def quantise_head(head: Fields) -> dict[str, Any]:
    """Linear weights become int8 with a scale per class; leaf posteriors become 255ths."""
    if "weights" in head.content:
        weights = head.array("weights", np.float32, None, None)
        scales = np.maximum(np.abs(weights).max(axis=1) / np.float32(127), np.finfo(np.float32).tiny)
        return {**head.content, "weights": np.rint(weights / scales[:, None]).astype(np.int8), "scales": scales}
    posteriors = head.array("posteriors", np.float32, None, None)
    head.within(posteriors, 0, 1, "a posterior")
    return {**head.content, "posteriors": np.rint(255 * posteriors).astype(np.uint8)}


def quantise_task(task: str, content: object) -> dict[str, Any]:
    section = Fields(content, task)
    heads = TASKS[task].heads if task in TASKS else ()  # A task from a newer release is refused by name later.
    return section.content | {name: quantise_head(section.section(name)) for name in heads}
