"""How unlike every training picture a picture is, which a head's scores do not tell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.kernels.kernel import U8_1D, Kernel


@Kernel
def bag_excess(bag: U8_1D, ceilings: U8_1D) -> int:
    """The sum of `bag`**2 - `ceilings`**2, over the leaves where that is positive."""
    total = np.uint32(0)
    for j in range(len(bag)):
        high, low = np.uint32(max(bag[j], ceilings[j])), np.uint32(ceilings[j])
        total = np.uint32(total + np.uint32(high * high) - np.uint32(low * low))
    return int(total)


@dataclass(frozen=True)
class Novelty:
    """`ceilings` holds the most that any training picture's bag had in each leaf. A picture is unknown if over `limit`
    of its places lie above those, as when a black frame sends all to one leaf of each tree.
    """

    ceilings: NDArray[np.uint8]
    limit: float
    trees: int

    @classmethod
    def read(cls, fields: Fields, leaves: int, trees: int) -> "Novelty":
        return cls(fields.array("ceilings", np.uint8, leaves), fields.number("limit", 0.01, 1), trees)

    def __call__(self, bag: NDArray[np.uint8]) -> float:
        """The share of places above the ceilings, over the limit."""
        return bag_excess(bag, self.ceilings) / (255 * 255 * self.trees * self.limit)
