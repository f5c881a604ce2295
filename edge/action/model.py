"""The action section of a bundle."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.actors import MAX_ACTORS
from kinegrove.edge.action.bands import band_bins
from kinegrove.edge.action.events import EventRule
from kinegrove.edge.action.familiarity import Familiarity, Novelty
from kinegrove.edge.action.forest_head import ForestHead
from kinegrove.edge.action.fusion import Fusion, class_shares, fuse
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.kmeans_head import KMeansHead
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.snippets import Features, Snippets, Window
from kinegrove.edge.action.textons import Textons
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.edge.kernels.memory import array_bytes
from kinegrove.edge.models.linear_head import LinearHead
from kinegrove.edge.results import IDLE, UNKNOWN
from kinegrove.edge.runner import Lap, no_lap

MAX_CLASSES = 256
MAX_WINDOW_MB = 24  # Of each actor. Settings that are each in range can together ask for 100.

Head = LinearHead | ForestHead | KMeansHead


def read_head(fields: Fields, kind: str, settings: FeatureSettings, features: int, classes: int) -> Head:
    if kind == "kmeans":
        return KMeansHead(fields, settings, classes)
    return (LinearHead if kind == "linear" else ForestHead)(fields, features, classes)


class ActionModel:
    """Everything learned. Streams and classifiers are made from it, and hold all that changes.

    The heads have `outputs`: one for each class, and with `clutter` one more, for motion that is none of them.
    """

    def __init__(self, fields: Fields) -> None:
        self.classes = fields.names("classes", 2, MAX_CLASSES)
        fields.require(not {IDLE, UNKNOWN} & set(self.classes), "has a class with a reserved name")
        self.settings = FeatureSettings.read(fields.section("settings"))
        self.textons = Textons.read(fields.section("textons"), self.settings)
        self.bost, self.hsrm = fields.section("bost"), fields.section("hsrm")
        self.bost_kind = self.bost.choice("kind", ("linear", "forest"))
        self.hsrm_kind = self.hsrm.choice("kind", ("linear", "kmeans"))
        self.clutter = fields.integer("clutter", 0, 1)
        self.outputs = len(self.classes) + self.clutter
        self.fusion = Fusion.read(fields.section("fusion"), self.outputs)
        self.familiarity: Familiarity | Novelty | None = None
        if "familiarity" in fields.content:
            fields.require(self.settings.band_depth, "has `familiarity` without bands")
            bins = band_bins(self.settings, self.textons.forest.trees)
            self.familiarity = Familiarity.read(fields.section("familiarity"), len(self.classes), bins)
        elif "novelty" in fields.content:
            self.familiarity = Novelty.read(fields.section("novelty"), len(self.classes))
        self.rule = EventRule.read(fields.section("events"), self.classes)
        self.training_set = TrainingSet.read(fields)
        Classifier(self)  # Checks the heads.
        if self.settings.actor_size:
            size = self.settings.rows, self.settings.columns
            held = array_bytes(Window(self.settings, self.textons, self.hsrm_kind == "linear", size))
            fields.require(held <= MAX_WINDOW_MB << 20, f"needs over {MAX_WINDOW_MB} MB for each actor")

    def snippets(self, lap: Lap = no_lap) -> Snippets[Window]:
        """A new stream of the features that this model reads."""
        make = partial(Window, self.settings, self.textons, self.hsrm_kind == "linear", lap=lap)
        return Snippets(self.settings, make, lap)

    def shares(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return class_shares(scores, len(self.classes))

    def describe(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "frame_rate": self.settings.rate,
            "snippet_seconds": self.settings.snippet_seconds,
            "texton_trees": self.textons.forest.trees,
            "heads": {"bost": self.bost_kind, "hsrm": self.hsrm_kind},
            "unknown_below": round(self.fusion.threshold, 4),
            "actors": MAX_ACTORS if self.settings.actor_size else 1,
            "events": {
                name: {"threshold": round(threshold, 3), "min_duration": self.rule.durations[name]}
                for name, threshold in self.rule.thresholds.items()
            },
        }


class Classifier:
    """Both heads and their fusion, for one thread."""

    def __init__(self, model: ActionModel) -> None:
        settings, classes = model.settings, model.outputs
        bost_bins, hsrm_bins = model.textons.bins(settings), len(pair_bins(settings, distinct=True))
        self._bost = read_head(model.bost, model.bost_kind, settings, bost_bins, classes)
        self._hsrm = read_head(model.hsrm, model.hsrm_kind, settings, hsrm_bins, classes)
        self._fusion = model.fusion
        self._scores = np.zeros((3, classes))
        self._rows, self._batches = [*self._scores], [*self._scores[:, None]]

    def __call__(self, features: Features) -> NDArray[np.float64]:
        """(3, outputs) probabilities from BOST, from HSRM and fused, valid until the next call."""
        self._bost(features[0], self._rows[0])
        self._hsrm(features[1], self._rows[1])
        bost, hsrm, fused = self._batches
        fuse(bost, hsrm, self._fusion.alphas, self._fusion.sharpness, fused)
        return self._scores
