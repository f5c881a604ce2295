"""The action section of a bundle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.forest_head import ForestHead
from kinegrove.edge.action.fusion import Fusion
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.kmeans_head import KMeansHead
from kinegrove.edge.action.novelty import Novelty
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.snippets import Features, Snippets
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.edge.models.linear_head import LinearHead
from kinegrove.edge.results import IDLE, UNKNOWN
from kinegrove.edge.runner import Lap, no_lap

MAX_CLASSES = 256

Head = LinearHead | ForestHead | KMeansHead


def read_head(fields: Fields, kind: str, settings: FeatureSettings, features: int, classes: int) -> Head:
    if kind == "kmeans":
        return KMeansHead(fields, settings, classes)
    return (LinearHead if kind == "linear" else ForestHead)(fields, features, classes)


class ActionModel:
    """Everything learned. Streams and classifiers are made from it, and hold all that changes."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        fields.require(not {IDLE, UNKNOWN} & set(self.classes), "has a class with a reserved name")
        self.settings = FeatureSettings.read(fields.section("settings"))
        self.textons = Textons.read(fields.section("textons"), self.settings)
        self.bost, self.hsrm = fields.section("bost"), fields.section("hsrm")
        self.bost_kind = self.bost.choice("kind", ("linear", "forest"))
        self.hsrm_kind = self.hsrm.choice("kind", ("linear", "kmeans"))
        self.fusion = Fusion.read(fields.section("fusion"), len(self.classes))
        self.novelty = (
            Novelty.read(fields.section("novelty"), len(self.classes)) if "novelty" in fields.content else None
        )
        self.training_set = TrainingSet.read(fields)
        Classifier(self)  # Checks the heads.

    def snippets(self, lap: Lap = no_lap) -> Snippets:
        """A new stream of the features that this model reads."""
        return Snippets(self.settings, self.textons, self.hsrm_kind == "linear", lap)

    def describe(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "frame_rate": self.settings.rate,
            "snippet_seconds": self.settings.snippet / self.settings.rate,
            "texton_trees": self.textons.forest.trees,
            "heads": {"bost": self.bost_kind, "hsrm": self.hsrm_kind},
            "unknown_below": round(self.fusion.threshold, 4),
        }


class Classifier:
    """Both heads and their fusion, for one thread."""

    def __init__(self, model: ActionModel) -> None:
        settings, classes = model.settings, len(model.classes)
        bost_bins, hsrm_bins = 2 * len(model.textons.forest.nodes), len(pair_bins(settings, distinct=True))
        self._bost = read_head(model.bost, model.bost_kind, settings, bost_bins, classes)
        self._hsrm = read_head(model.hsrm, model.hsrm_kind, settings, hsrm_bins, classes)
        self._fusion = model.fusion
        self._scores = np.zeros((3, classes))

    def __call__(self, features: Features) -> NDArray[np.float64]:
        """(3, classes) probabilities from BOST, from HSRM and fused, valid until the next call."""
        bost, hsrm, fused = self._scores
        self._bost(features[0], bost)
        self._hsrm(features[1], hsrm)
        fused[:] = self._fusion(bost, hsrm)
        return self._scores
