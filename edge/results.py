"""What a pipeline returns."""

from dataclasses import dataclass
from typing import Any

IDLE = "idle"
UNKNOWN = "unknown"
BACKGROUND = "background"


@dataclass(frozen=True, slots=True)
class ActionResult:
    """The action in the snippet that ends at `time` (seconds).

    `label` is a class, "idle" (too little motion) or "unknown" (no class is likely enough). `scores` holds
    a probability per class, and `confidence` the highest of them. When idle, they are empty and 0.
    """

    time: float
    label: str
    confidence: float
    scores: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """The line that `kinegrove run` writes."""
        return {
            "type": "action",
            "time": round(self.time, 3),
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "scores": {name: round(score, 4) for name, score in self.scores.items()},
        }
