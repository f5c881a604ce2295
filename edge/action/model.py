"""The action section of a bundle."""

import numpy as np
from numpy.typing import NDArray

from edge.action.forest_head import ForestHead
from edge.action.fusion import Fusion
from edge.action.hsrm import pair_bins
from edge.action.kmeans_head import KMeansHead
from edge.action.settings import FeatureSettings
from edge.action.snippets import Features, Snippets
from edge.action.textons import Textons
from edge.fields import Fields
from edge.linear_head import LinearHead
from edge.results import IDLE, UNKNOWN
from edge.timing import Lap, no_lap

MAX_CLASSES = 256

Head = LinearHead | ForestHead | KMeansHead


def read_head(fields: Fields, kind: str, settings: FeatureSettings, features: int, classes: int) -> Head:
    if kind == "kmeans":
        return KMeansHead(fields, settings, classes)
    return (LinearHead if kind == "linear" else ForestHead)(fields, features, classes)


class ActionModel:
    """Everything learned. The heads hold scratch, so one model serves one thread."""

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        fields.require(not {IDLE, UNKNOWN} & set(self.classes), "has a class with a reserved name")
        self.settings = settings = FeatureSettings.read(fields.section("settings"))
        self.textons = Textons.read(fields.section("textons"), settings)
        bost, hsrm, classes = fields.section("bost"), fields.section("hsrm"), len(self.classes)
        self.bost_kind = bost.choice("kind", ("linear", "forest"))
        self.hsrm_kind = hsrm.choice("kind", ("linear", "kmeans"))
        self._bost = read_head(bost, self.bost_kind, settings, 2 * len(self.textons.forest.nodes), classes)
        self._hsrm = read_head(hsrm, self.hsrm_kind, settings, len(pair_bins(settings, distinct=True)), classes)
        self.fusion = Fusion.read(fields.section("fusion"), classes)

    def snippets(self, lap: Lap = no_lap) -> Snippets:
        """A new stream of the features that this model reads."""
        return Snippets(self.settings, self.textons, self.hsrm_kind == "linear", lap)

    def score(self, features: Features, out: NDArray[np.float64]) -> None:
        """Fill `out` (3, classes) with the probabilities from BOST, from HSRM, and fused."""
        self._bost(features[0], out[0])
        self._hsrm(features[1], out[1])
        out[2] = self.fusion(out[0], out[1])
