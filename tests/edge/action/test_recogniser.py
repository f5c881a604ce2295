from pathlib import Path
from unittest.mock import Mock

import numpy as np

from kinegrove.edge.action import recogniser
from kinegrove.edge.action.recogniser import Labeller
from kinegrove.edge.action.stream import Followed
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.results import UNKNOWN

FROZEN = Path(__file__).parents[2] / "fixtures/format-1/default.kgb"


def test_more_sensitivity_leaves_fewer_answers_unknown(monkeypatch):
    model, confidences = Bundle.load(FROZEN).models["action"], np.linspace(0.34, 1, 67)
    heads = [np.tile([own, (1 - own) / 2, (1 - own) / 2], (3, 1)) for own in confidences]
    monkeypatch.setattr(recogniser, "Classifier", lambda model: Mock(side_effect=heads))
    actor, unknown = Followed(1, (0, 0, 9, 9), Mock()), []
    for sensitivity in (0, 0.25, None, 0.75, 1):
        label = Labeller(model, sensitivity)
        unknown.append(sum(label(actor).label == UNKNOWN for _ in heads))
    assert len(heads) > unknown[0] > unknown[1] > unknown[2] > unknown[3] > unknown[4] > 0
    assert unknown[2] == np.count_nonzero(confidences < model.fusion.threshold)
