"""A user's own detector, of drawn lamps, follows one through all that befalls a fixed camera."""

import pickle

import cv2
import numpy as np
import pytest

from kinegrove import Pipeline
from kinegrove.edge.results import Detections, Visit
from tests.photos import clutter, draw

SIZE, RATE = (240, 400), 10
ROOM = clutter(np.random.default_rng(5), SIZE)
ROWS, COLUMNS = np.indices(SIZE)


def room(*lefts, height=110):
    image = ROOM.copy()
    for left in lefts:
        draw(image, "lamp", round(left), 200 - height, height)
    return image


def lit(image, gain):
    return (image * np.atleast_3d(gain)).clip(0, 255).astype(np.uint8)


def clock(image, time):
    return cv2.putText(image, f"12:00:{time:04.1f}", (10, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)


def leaves(image, time):
    moved = (COLUMNS + 5 * np.sin(7 * time + ROWS / 9) * (COLUMNS > 280)).astype(np.float32)
    return cv2.remap(image, moved, ROWS.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


TROUBLES = {
    "none": lambda image, time: image,
    "light": lambda image, time: lit(image, 0.2 + COLUMNS / 1000) if time < 8 else image,
    "dim": lambda image, time: lit(image, 0.3),
    "clouds": lambda image, time: lit(image, 0.8 + 0.2 * np.tanh(3 * np.sin(COLUMNS / 90 - time))),
    "infrared": lambda image, time: image if time < 8 else lit(image[..., [2, 2, 2]], 1.1 - ROWS / 500),
    "knock": lambda image, time: image if time < 8 else np.roll(image, (9, 30), (0, 1)),
    "clock": clock,
    "leaves": leaves,
}


def play(detector, frames, **options):
    """The detections of frames and their times, and the start and end of each visit."""
    pipeline = Pipeline(detector, **options)
    results = [result for image, time in frames for result in pipeline.push(image, time)] + pipeline.flush()
    visits = {}
    for each in (each for each in results if isinstance(each, Visit)):
        visits.setdefault(each.tracker_id, []).append(each.time)
    return [each for each in results if isinstance(each, Detections)], list(visits.values())


def walk(time, wait):
    """It comes in at 2 s, stands from 5 s for `wait` seconds, and is gone 3 s later."""
    return np.interp(time, [2, 5, 5 + wait, 8 + wait], [-50, 160, 160, -50])


@pytest.mark.parametrize("trouble", TROUBLES)
def test_one_who_comes_stands_and_goes_is_one_visit(detector, trouble):
    frames = ((TROUBLES[trouble](room(walk(time, 8)), time), time) for time in np.arange(20 * RATE) / RATE)
    found, visits = play(detector, frames)
    assert visits == [pytest.approx([2.8, 16.3], abs=1)]
    assert all(len(each.labels) == 1 for each in found if 4 < each.time < 14)


def test_one_who_stands_for_minutes_stays_followed(detector):
    times = np.r_[np.arange(0, 8, 0.2), np.arange(8, 303), np.arange(303, 312, 0.2)]
    assert play(detector, ((room(walk(time, 300)), time) for time in times))[1] == [pytest.approx([2.8, 308.3], abs=1)]


def test_one_who_is_there_in_the_first_frame_is_found_and_leaves_no_ghost(detector):
    found, visits = play(detector, ((room(walk(time + 5, 10)), time) for time in np.arange(18 * RATE) / RATE))
    assert found[0].labels == ["lamp"]
    assert visits == [pytest.approx([0.4, 13.3], abs=1)]


@pytest.mark.parametrize("rate", [5, 25, 60])
def test_an_id_survives_a_post_at_any_rate_and_with_dropped_frames(detector, rate):
    rng, frames = np.random.default_rng(rate), []
    for time in (each for each in np.arange(8 * rate) / rate if rng.random() > 0.2):
        frames.append((room(-130 + 80 * time), time))
        frames[-1][0][:, 170:225] = 120
    found, visits = play(detector, frames)
    assert len(visits) == 1
    assert any(each.xyxy[0, 0] > 260 for each in found if each.labels)


def test_a_stream_finds_objects_too_small_for_a_still(detector):
    frames = [(room(walk(time, 1), height=44), time) for time in np.arange(6 * RATE) / RATE]
    assert Pipeline(detector).detect(frames[-1][0]).labels == []
    assert len(play(detector, frames)[1]) == 1
    assert play(detector, frames, min_height=80)[1] == []


def test_masks_are_of_their_own_frame_however_late_they_are_read(detector):
    frames = [(room(100 + 40 * number), number / 2) for number in range(3)]
    late = play(detector, frames)[0][0]
    early = Pipeline(detector).push(*frames[0])[0].mask
    assert early.sum() > 1500
    assert (late.mask == early).all()
    assert (pickle.loads(pickle.dumps(late)).mask == early).all()
