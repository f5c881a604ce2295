"""A stream of small grey frames to interest points, and the voxels round them."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.motion import AT_REST, Motion
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.stream import Inside
from kinegrove.edge.action.vfast import RADIUS, Vfast
from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, Kernel
from kinegrove.edge.runner import Lap, no_lap

TRAVEL_POINTS = 8  # The strongest points of a frame, whose travel is measured.
LOOK_BACK = 4  # Frames before a point, from which its travel is summed.
NO_FLOW = AT_REST[1]

Found = tuple[bytes, bytes, bytes, int, bool]  # A frame's planes, points, places and contrast, and if it is active.


@Kernel
def locate(points: I32_2D, count: int, shift: int, stride: int, origin: int, x: int, y: int, out: I32_1D) -> None:
    """Each point's place in the flat voxel ring, whose planes are 2**shift times smaller than the frame.

    The points are then counted from (x, y).
    """
    for i in range(count):
        out[i] = origin + (points[i, 1] >> shift) * stride + (points[i, 0] >> shift)
        points[i, 0], points[i, 1] = points[i, 0] - x, points[i, 1] - y


@Kernel
def mean_travel(voxels: U8_1D, places: I32_1D, count: int, flows: I32_2D) -> int:
    """Over the strongest of `count` points, the mean of |net flow across| + |net flow down|, rounded down.

    `flows` (2, frames) holds the offsets of each flow at a point. What moves keeps its direction for some frames,
    while the flow that noise and compression make cancels itself.
    """
    total, count = np.int64(0), min(count, TRAVEL_POINTS)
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

    `voxels` is a flat ring of (frame, plane, row, column) with a resting margin round each plane. One stretch of it
    serves the end of a row and the start of the next. The voxels of point i are `voxels[places[i] + offsets(...)]`;
    a negative sum wraps round, as in Python.
    """

    def __init__(self, settings: FeatureSettings, size: tuple[int, int], lap: Lap = no_lap) -> None:
        rows, columns = size
        self._lap = lap
        self._margin = margin = settings.reach
        self._shift = 1 if settings.motion_planes else 0
        rest = AT_REST if settings.motion_planes else (0,)
        plane = ((rows >> self._shift) + 2 * margin + 1, (columns >> self._shift) + margin)
        self._ring = np.empty((settings.history + RADIUS + 1, len(rest), *plane), np.uint8)
        self._ring[:] = self._rest = np.array(rest, np.uint8)[:, None, None]
        self._inner = slice(margin, -margin - 1), slice(margin, None)
        self._motion = Motion(rows, columns, settings.over_noise)
        self._moving = np.zeros((RADIUS + 1, rows // 2, columns // 2), np.uint8)
        self._planes, self._masks = [*self._ring], [*self._moving]  # A list gives a view faster than its array does.
        per_frame, _, self._per_row, _ = self.strides = self._ring.strides
        self._origins = [slot * per_frame + margin * self._per_row + margin for slot in range(len(self._ring))]
        self._box: Inside | None = None
        self._middle = 0, 0
        # A model that reads grey voxels still needs the mask that comes with the motion planes.
        self._unread = None if settings.motion_planes else np.zeros((3, rows // 2, columns // 2), np.uint8)
        thresholds = settings.space_threshold, settings.time_threshold
        self._vfast = Vfast(rows, columns, thresholds, settings.points, settings.arc)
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
        per_frame, per_plane, per_row, _ = self.strides
        offsets: NDArray[np.int32] = (dt - RADIUS) * per_frame + plane * per_plane + dy * per_row + dx
        return offsets

    def share(self, other: "PointStream") -> None:
        """Use the scratch of another of the same size, which runs on the same thread."""
        self._motion.share(other._motion)
        self._vfast.share(other._vfast)

    def restart(self) -> None:
        """The next frame is the first."""
        self._ring[:, :, *self._inner] = self._rest
        self._moving[:] = self._seen = 0
        self._motion.restart()
        self._vfast.restart()

    def prime(self, frame: NDArray[np.uint8]) -> None:
        """Take a frame whose points are not wanted."""
        self._measure(frame)
        self._vfast.take(frame)

    def advance(self, frame: NDArray[np.uint8], box: Inside | None = None) -> None:
        """With a `box`, the points are those in it, and are given from its middle."""
        self._measure(frame)
        self._lap("motion")
        if box and box is not self._box:
            self._vfast.box[:] = box[0] - RADIUS, box[1] - RADIUS, box[2] + RADIUS, box[3] + RADIUS
            self._box, self._middle = box, ((box[0] + box[2]) // 2, (box[1] + box[3]) // 2)
        self.count = count = self._vfast.advance(frame, self._masks[self._seen % (RADIUS + 1)])  # The oldest.
        (x, y), origin = self._middle, self._origins[self._seen % len(self._origins) - 1]
        locate(self.points, count, self._shift, self._per_row, origin, x, y, self.places)
        self.active = self.contrast.item() > self._least_contrast
        if self.active and self._least_travel:
            self.active = mean_travel(self.voxels, self.places, count, self._flows) >= self._least_travel
        self._lap("vfast")

    def _measure(self, frame: NDArray[np.uint8]) -> None:
        seen = self._seen
        slot, moving = seen % len(self._planes), self._masks[seen % (RADIUS + 1)]
        if self._unread is None:
            self._motion.measure(frame, self._planes[slot], self._margin, moving)
        else:
            self._motion.measure(frame, self._unread, 0, moving)
            self._ring[slot if seen else slice(None), 0, *self._inner] = frame
        self._seen = seen + 1

    def _newest(self) -> NDArray[np.uint8]:
        return self._ring[(self._seen - 1) % len(self._ring), :, *self._inner]

    def record(self) -> Found:
        """What the last `advance` found. After `prime`, only the planes mean anything."""
        points, places = self.points[: self.count].tobytes(), self.places[: self.count].tobytes()
        return self._newest().tobytes(), points, places, self.contrast.item(), self.active

    def replay(self, found: Found) -> None:
        """Stands in for `advance` and `prime`, for a whole stream."""
        planes, points, places, self.contrast[...], self.active = found
        self._seen += 1
        newest, rows = self._newest(), np.frombuffer(points, np.int32).reshape(-1, self.points.shape[1])
        newest[:] = np.frombuffer(planes, np.uint8).reshape(newest.shape)
        if self._seen == 1 and self._unread is not None:
            self._ring[1:] = self._ring[0]
        self.count, self.points[: len(rows)] = len(rows), rows
        self.places[: len(rows)] = np.frombuffer(places, np.int32)
