"""The numbers that fix how an action model sees video. They travel in its bundle."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from kinegrove.edge.action.vfast import ARCS, LONG_ARC
from kinegrove.edge.bundle.fields import Fields


def _between(low: int, high: int) -> Any:
    return field(metadata={"range": (low, high)})


@dataclass(frozen=True)
class FeatureSettings:
    """Times are in frames at `rate`, and lengths in pixels at `rows`. docs/bundle-format.md explains each."""

    rate: int = _between(5, 60)
    rows: int = _between(32, 480)
    columns: int = _between(0, 960)
    actor_size: int = _between(0, 400)
    over_noise: int = _between(10, 100)
    space_threshold: int = _between(0, 254)
    time_threshold: int = _between(0, 254)
    points: int = _between(1, 256)
    motion_planes: int = _between(0, 1)
    reach: int = _between(1, 64)
    history: int = _between(0, 64)
    snippet: int = _between(5, 240)
    hop: int = _between(1, 60)
    least_points: int = _between(1, 10_000)
    least_frames: int = _between(1, 240)
    least_contrast: int = _between(0, 254)
    least_travel: int = _between(0, 2048)
    prior_points: int = _between(0, 10_000)
    band_depth: int = _between(0, 5)
    pair_points: int = _between(1, 16)
    pair_trees: int = _between(1, 64)
    pair_depth: int = _between(1, 5)
    overlap: int = _between(1, 240)
    before: int = _between(1, 240)
    near: int = _between(1, 1000)
    far: int = _between(1, 1000)
    arc: int = field(default=LONG_ARC, metadata={"range": ARCS})

    @property
    def snippet_seconds(self) -> float:
        return self.snippet / self.rate

    @classmethod
    def read(cls, section: Fields) -> "FeatureSettings":
        wanted = (each for each in fields(cls) if each.default is MISSING or each.name in section.content)
        settings = cls(**{each.name: section.integer(each.name, *each.metadata["range"]) for each in wanted})
        section.require(settings.arc in ARCS, "needs an `arc` of {} or {}".format(*ARCS))
        section.require(settings.rows % 2 == 0, "needs an even number of `rows`")
        room = settings.columns % 2 == 0 and settings.columns >= settings.rows > settings.actor_size >= 16
        section.require(room or not settings.actor_size, "needs an even number of `columns`, and room for an actor")
        section.require(settings.motion_planes or not settings.least_travel, "has `least_travel` without motion planes")
        return settings
