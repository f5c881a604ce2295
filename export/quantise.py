"""Narrows the float tables of a checkpoint to the integers that kernels read."""

from typing import Any

import numpy as np

from edge.fields import Fields


def quantise_head(head: Fields) -> dict[str, Any]:
    """Linear weights become int8 with a scale per class; leaf posteriors become 255ths."""
    if "weights" in head.content:
        weights = head.array("weights", np.float32, None, None)
        scales = np.maximum(np.abs(weights).max(axis=1) / np.float32(127), np.finfo(np.float32).tiny)
        return {
            **head.content,
            "weights": np.rint(weights / scales[:, None]).astype(np.int8),
            "scales": scales,
        }
    posteriors = head.array("posteriors", np.float32, None, None)
    head.within(posteriors, 0, 1, "a posterior")
    return {**head.content, "posteriors": np.rint(255 * posteriors).astype(np.uint8)}


# The heads of each task. Other tables are fitted as integers.
HEADS = {"action": ("bost", "hsrm"), "image": ("head",), "segment": ("prior",)}


def quantise_task(task: str, content: object) -> dict[str, Any]:
    section = Fields(content, task)
    return {**section.content, **{name: quantise_head(section.section(name)) for name in HEADS.get(task, ())}}
