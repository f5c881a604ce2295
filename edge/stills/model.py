"""The image and segment sections of a bundle."""

from typing import Any

import numpy as np

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.edge.models.linear_head import LinearHead
from kinegrove.edge.stills.novelty import Novelty
from kinegrove.edge.stills.textons import Textons

MAX_CLASSES = 255


class ImageModel:
    """`head` turns the bag of textons into logits: of a softmax, or with `several` labels, of a sigmoid each."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        self.several = fields.choice("labels", ("one", "several")) == "several"
        self.textons = Textons.read(fields.section("textons"))
        leaves, trees = self.textons.forest.leaves, self.textons.forest.trees
        self.head = LinearHead(fields.section("head"), leaves, len(self.classes))
        self.novelty = Novelty.read(fields.section("novelty"), leaves, trees) if "novelty" in fields.content else None
        self.training_set = TrainingSet.read(fields)

    @property
    def unknown_score(self) -> float:
        """Every class's score for an unknown picture, so that a reader of scores alone is not misled either."""
        return 0.0 if self.several else 1 / len(self.classes)

    def describe(self) -> dict[str, Any]:
        return {"classes": self.classes, "labels": "several" if self.several else "one"}


class SegmentModel:
    """Each leaf has `votes` for the classes. `prior` turns the bag of textons into votes against the absent ones."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        self.textons = Textons.read(fields.section("textons"))
        self.prior = LinearHead(fields.section("prior"), self.textons.forest.leaves, len(self.classes))
        self.votes = fields.array("votes", np.int8, self.textons.forest.leaves, len(self.classes))
        self.training_set = TrainingSet.read(fields)

    def describe(self) -> dict[str, Any]:
        return {"classes": self.classes}
