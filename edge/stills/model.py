"""The image and segment sections of a bundle."""

from typing import Any

import numpy as np

from edge.fields import Fields
from edge.linear_head import LinearHead
from edge.stills.textons import Textons

MAX_CLASSES = 255


class ImageModel:
    """`head` turns the bag of textons into logits: of a softmax, or with `several` labels, of a sigmoid each."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        self.several = fields.choice("labels", ("one", "several")) == "several"
        self.textons = Textons.read(fields.section("textons"))
        self.head = LinearHead(fields.section("head"), self.textons.forest.leaves, len(self.classes))

    def describe(self) -> dict[str, Any]:
        """What `kinegrove inspect` shows."""
        return {"classes": self.classes, "labels": "several" if self.several else "one"}


class SegmentModel:
    """Each leaf has `votes` for the classes. `prior` turns the bag of textons into votes against the absent ones."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        self.textons = Textons.read(fields.section("textons"))
        self.prior = LinearHead(fields.section("prior"), self.textons.forest.leaves, len(self.classes))
        self.votes = fields.array("votes", np.int8, self.textons.forest.leaves, len(self.classes))

    def describe(self) -> dict[str, Any]:
        """What `kinegrove inspect` shows."""
        return {"classes": self.classes}
