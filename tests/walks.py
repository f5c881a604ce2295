"""Made-up tracks, as the detector would report them."""

import numpy as np

from kinegrove.edge.results import Detections

SIZE = 480, 640
WIDTH, HEIGHT = 40, 100


def seen(time, places, hidden=(), unsure=()):
    """`places` maps ids to x and y. Boxes are cut by the frame."""
    boxes = np.float32([(x - WIDTH / 2, y - HEIGHT, x + WIDTH / 2, y) for x, y in places.values()]).reshape(-1, 4)
    return Detections(
        time,
        ["person"] * len(places),
        boxes.clip(0, np.float32(SIZE[::-1] * 2)),
        np.ones(len(places), np.float32),
        tracker_id=np.array(list(places), np.int64),
        _followed=frozenset({*places, *hidden} - {*unsure}),
    )


def walk(*stops, fps=10, jitter=0.0, drop=0.0, hidden=(0, 0), seed=0):
    """Track 1 goes straight from each (time, x, y) to the next. It is not seen between the two `hidden` times."""
    rng, (times, xs, ys) = np.random.default_rng(seed), np.transpose(stops)
    for time in (times[0] + np.arange(round((times[-1] - times[0]) * fps) + 1) / fps).tolist():
        place = rng.normal((np.interp(time, times, xs), np.interp(time, times, ys)), jitter)
        if rng.random() >= drop:
            yield seen(time, {}, hidden=[1]) if hidden[0] < time < hidden[1] else seen(time, {1: place})
