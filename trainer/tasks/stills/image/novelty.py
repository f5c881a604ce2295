"""Fits `edge.stills.novelty`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ONE_SCENE_LIMIT = 0.22  # Most changes of light by 30% stay under it. Other places and darkness pass it.
USUAL, MARGIN, HIGHEST_LIMIT = 0.9, 1.5, 0.4  # The limit is at least MARGIN times this quantile of training pictures'.


def fit_novelty(bags: NDArray[np.uint8], trees: int) -> dict[str, Any]:
    """From `bags` (pictures, views, leaves).

    Varied pictures raise the ceilings, which leaves even a black frame little above them, so the limit falls as they
    rise. Few pictures leave them too low for the next, which shows in how far each lies above all the others.
    """
    peaks = bags.max(axis=1)
    second, ceilings = np.partition(peaks, -2, axis=0)[-2:]
    room, next_room = ((each / 255) ** 2 / trees for each in (ceilings, second))
    alone = np.array([((bag / 255) ** 2 / trees - next_room).clip(0).sum() for bag in bags[:, 0]])
    limit = max(ONE_SCENE_LIMIT / np.sqrt(room.sum()), MARGIN * np.quantile(alone, USUAL))
    return {"ceilings": ceilings.copy(), "limit": float(min(limit, HIGHEST_LIMIT))}
