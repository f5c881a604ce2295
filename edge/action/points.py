"""A stream of small grey frames to interest points, and the voxels round them."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.motion import AT_REST, Motion
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS, Vfast
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, Kernel
from kinegrove.edge.runner import Lap, no_lap

TRAVEL_POINTS = 8  # The strongest points of a frame, whose travel is measured.
LOOK_BACK = 4  # Frames before a point, from which its travel is summed.
NO_FLOW = AT_REST[1]

Found = tuple[bytes, bytes, int, bool]  # In a frame: its planes, its points, their contrast, and whether it is active.


@Kernel
def locate(points: I32_2D, count: int, shift: int, stride: int, origin: int, out: I32_1D) -> None:
    """Each point's place in the flat voxel ring, whose planes are 2**shift times smaller than the frame."""
    for i in range(count):
        out[i] = origin + (points[i, 1] >> shift) * stride + (points[i, 0] >> shift)


@Kernel
def mean_travel(voxels: U8_1D, places: I32_1D, count: int, flows: I32_2D) -> int:
    """Over the first `count` points, the mean of |net flow across| + |net flow down|, rounded down.

    `flows` (2, frames) holds the offsets of each flow at a point. What moves keeps its direction for some frames,
    while the flow that noise and compression make cancels itself.
    """
    total = np.int64(0)
    for i in range(count):
        for plane in range(len(flows)):
            net = np.int64(0)
            for k in range(flows.shape[1]):
                net += voxels[places[i] + flows[plane, k]] - NO_FLOW
            total += abs(net)
    return int(total // max(count, 1))


class PointStream:
    """After `advance`, `points[:count]` are those of the frame three back, and `active` says whether they
    change and travel by more than compression and noise make points do.

    `voxels` is a flat ring of (frame, plane, row, column) with a resting margin round each plane. The
    voxels of point i are `voxels[places[i] + offsets(...)]`; a negative sum wraps round, as in Python.
    """

    def __init__(self, settings: FeatureSettings, size: tuple[int, int], lap: Lap = no_lap) -> None:
        rows, columns = size
        self._lap = lap
        self._margin = margin = settings.reach
        self._shift = 1 if settings.motion_planes else 0
        rest = AT_REST if settings.motion_planes else (0,)
        plane = ((rows >> self._shift) + 2 * margin, (columns >> self._shift) + 2 * margin)
        self._ring = np.empty((settings.history + RADIUS + 1, len(rest), *plane), np.uint8)
        self._ring[:] = np.array(rest, np.uint8)[:, None, None]
        self._motion = Motion(rows, columns)
        self._moving = np.zeros((RADIUS + 1, rows // 2, columns // 2), np.uint8)
        # A model that reads grey voxels still needs the mask that comes with the motion planes.
        self._unread = None if settings.motion_planes else np.zeros((3, rows // 2, columns // 2), np.uint8)
        self._vfast = Vfast(rows, columns, (settings.space_threshold, settings.time_threshold), settings.points)
        self._seen = 0
        self.voxels = self._ring.reshape(-1)
        self.points = self._vfast.points
        self.places = np.zeros(settings.points, np.int32)
        self.count = 0
        self.active = False
        self.contrast = self._vfast.contrast
        self._least_contrast, self._least_travel = settings.least_contrast, settings.least_travel
        frames = range(-min(LOOK_BACK, settings.history), RADIUS + 1)
        self._flows = self.offsets(np.array([[(plane, 0, 0, dt) for dt in frames] for plane in (1, 2)]))

    def offsets(self, voxels: NDArray[np.integer]) -> NDArray[np.int32]:
        """Voxels (..., 4) given as (plane, dx, dy, dt) from a point, as offsets from its place."""
        plane, dx, dy, dt = np.moveaxis(voxels.astype(np.int32), -1, 0)
        per_frame, per_plane, per_row, _ = self._ring.strides
        offsets: NDArray[np.int32] = (dt - RADIUS) * per_frame + plane * per_plane + dy * per_row + dx
        return offsets

    def advance(self, frame: NDArray[np.uint8]) -> None:
        seen, margin = self._seen, self._margin
        slot, moving = seen % len(self._ring), self._moving[seen % len(self._moving)]
        if self._unread is None:
            self._motion.measure(frame, self._ring[slot], margin, moving)
        else:
            self._motion.measure(frame, self._unread, 0, moving)
            self._ring[slot if seen else slice(None), 0, margin:-margin, margin:-margin] = frame
        self._lap("motion")
        self._seen = seen + 1
        self.count = self._vfast.advance(frame, self._moving[(seen - RADIUS) % len(self._moving)])
        self._locate(slot)
        self.active = self.contrast.item() > self._least_contrast
        if self.active and self._least_travel:
            travel = mean_travel(self.voxels, self.places, min(self.count, TRAVEL_POINTS), self._flows)
            self.active = travel >= self._least_travel
        self._lap("vfast")

    def _locate(self, slot: int) -> None:
        per_frame, _, per_row, _ = self._ring.strides
        origin = slot * per_frame + self._margin * per_row + self._margin
        locate(self.points, self.count, self._shift, per_row, origin, self.places)

    def _newest(self) -> NDArray[np.uint8]:
        inner = slice(self._margin, -self._margin)
        return self._ring[(self._seen - 1) % len(self._ring), :, inner, inner]

    def record(self) -> Found:
        """What the last `advance` found."""
        return self._newest().tobytes(), self.points[: self.count].tobytes(), self.contrast.item(), self.active

    def replay(self, found: Found) -> None:
        """Stands in for `advance`, for a whole stream."""
        planes, points, self.contrast[...], self.active = found
        self._seen += 1
        newest, rows = self._newest(), np.frombuffer(points, np.int32).reshape(-1, self.points.shape[1])
        newest[:] = np.frombuffer(planes, np.uint8).reshape(newest.shape)
        if self._seen == 1 and self._unread is not None:
            self._ring[1:] = self._ring[0]
        self.count, self.points[: len(rows)] = len(rows), rows
        self._locate((self._seen - 1) % len(self._ring))
