"""Whole streams of drawn films. Nothing is trained."""

import gc
import math
import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from kinegrove.edge.action.actors import MAX_ACTORS, PATIENCE
from kinegrove.edge.action.cutout import TOLERANCE
from kinegrove.edge.action.events import THRESHOLDS, EventRule
from kinegrove.edge.action.recogniser import Recogniser
from kinegrove.edge.action.snippets import Snippets
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.results import Event
from kinegrove.edge.runner import LONGEST_GAP, no_lap
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from tests.edge.action.films import RATE, Block, crowd, film, ground, snowing

SETTINGS = DEFAULT.features
FROZEN = Path(__file__).parents[2] / "fixtures/format-1"
WIDE = 180, 300


class Spy:
    """A `Viewer` that keeps the last frame, and counts the ticks."""

    def __init__(self, size):
        self.size = size

    def share(self, other):
        assert other.size == self.size

    def clear(self):
        self.ticks = self.rested = self.restarts = 0

    def restart(self):
        self.restarts += 1

    def prime(self, frame):
        assert frame.shape == self.size

    def advance(self, frame, box):
        self.frame, self.box, self.ticks = frame.copy(), box, self.ticks + 1

    def rest(self, frames):
        self.ticks, self.rested = self.ticks + frames, self.rested + frames


def timed(images, times=None):
    return zip(images, (np.arange(len(images)) / RATE if times is None else times).tolist(), strict=True)


def hops(images, times=None):
    stream = Snippets(SETTINGS, Spy)
    return [hop for image, time in timed(images, times) for hop in stream.push(image, time)] + list(stream.flush())


def ids(found):
    return {actor.tracker_id for hop in found for actor in hop.actors}


def nearest(blocks, xyxy):
    middle = np.add(xyxy[:2], xyxy[2:]) / 2
    return min(range(len(blocks)), key=lambda number: math.dist(blocks[number][:2], middle))


@pytest.fixture
def recogniser():
    """Whatever moves is in an event at once."""
    model = Bundle.load(FROZEN / "default.kgb").models["action"]
    window = {key: getattr(SETTINGS, key) for key in ("rows", "columns", "actor_size")}
    model.settings, model.familiarity = replace(model.settings, **window), None
    model.fusion = replace(model.fusion, threshold=0.0)
    model.rule = EventRule(dict.fromkeys(model.classes, THRESHOLDS[0]), dict.fromkeys(model.classes, 0.0))
    return Recogniser(model, None, no_lap)


def events(recogniser, images, times=None):
    """Checks that each start has its end. Returns when each actor's last event ended, by id."""
    results = [each for frame in timed(images, times) for each in recogniser.read(*frame)] + recogniser.flush()
    found, ended = [each for each in results if isinstance(each, Event)], {}
    for number, own in groupby(sorted(found, key=lambda each: each.tracker_id), lambda each: each.tracker_id):
        own = list(own)
        assert [each.state for each in own] == ["start", "end"] * (len(own) // 2)
        assert [each.label for each in own[::2]] == [each.label for each in own[1::2]]
        ended[number] = own[-1].time
    return ended


@pytest.mark.parametrize(
    ("size", "height"),
    [
        ((120, 160), 28),
        ((120, 160), 90),
        ((480, 640), 60),
        ((480, 640), 340),
        ((640, 360), 200),
        ((1080, 1920), 400),
    ],
)
def test_an_actor_is_cut_to_one_size_at_any_distance_and_in_any_frame(size, height):
    block, behind = Block(0.6 * size[1], 0.5 * size[0], height), np.full(size, 210, np.uint8)
    ((_, xyxy, window),) = hops(film([block], 18, behind=behind))[-1].actors
    ys, xs = np.nonzero(window.frame < 145)
    assert window.frame.shape == (SETTINGS.rows, SETTINGS.columns)
    assert 1 / TOLERANCE < np.ptp(ys) / SETTINGS.actor_size < 1.05
    assert np.ptp(xs) / np.ptp(ys) == pytest.approx(block.aspect, abs=0.05)
    assert np.abs(np.subtract(window.box, [xs.min(), ys.min(), xs.max(), ys.max()])).max() < 0.2 * SETTINGS.actor_size
    assert np.abs(np.subtract(xyxy, block.box(17))).max() < 0.2 * height


def test_a_walker_keeps_its_id_and_its_window_follows_in_few_steps():
    found = hops(film([Block(25, 60, 30, pace=2)], 56))
    ((_, (left, _, right, _), window),) = found[-1].actors
    assert ids(found) == {1}
    assert left < 135 < right
    assert 2 <= window.restarts <= 6
    assert (window.ticks, window.rested) == (56, 0)


@pytest.mark.parametrize("camera", ["slow", "fast", "repeating", "shaking", "snowy"])
def test_one_person_is_one_actor_through_any_camera(camera):
    images, rng, numbers = film([Block(80, 60)], 41), np.random.default_rng(0), np.arange(41)
    images, times = {
        "slow": lambda: (images[::4], numbers[::4] / RATE),
        "fast": lambda: (np.repeat(images, 2, axis=0), np.arange(82) / 2 / RATE),
        "repeating": lambda: ([images[number] for number in numbers // 4 * 4], None),
        "shaking": lambda: ([np.roll(image, rng.integers(-2, 3, 2), (0, 1)) for image in images], None),
        "snowy": lambda: (snowing(images), None),
    }[camera]()
    found = hops(images, times)
    ((_, xyxy, window),) = found[-1].actors
    assert ids(found) == {1}
    assert np.abs(np.subtract(xyxy, Block(80, 60).box(40))).max() < 12
    assert (window.ticks, window.rested) == (41, 0)


def test_a_still_scene_gets_each_hop_on_time_and_no_actor():
    stream = Snippets(SETTINGS, Spy)
    told = [(time, *hop) for image, time in timed([ground()] * 50) for hop in stream.push(image, time)]
    due = range(min(SETTINGS.snippet, RATE) - 1, 50, SETTINGS.hop)
    assert told == [(number / RATE, number / RATE, []) for number in due]


def test_a_pause_keeps_an_id_and_a_long_one_takes_a_new():
    short, long = round(0.6 * PATIENCE * RATE), round((PATIENCE + 1.2) * RATE)
    for pause, expected in ((short, {1}), (long, {1, 2})):
        found = hops(film([Block(80, 60, moves=((0, 25), (25 + pause, math.inf)))], pause + 50))
        assert ids(found) == expected
        assert bool(found[-1].actors[0].window.rested) == (pause == short)


@pytest.mark.parametrize("count", [8, MAX_ACTORS, MAX_ACTORS + 3])
def test_each_of_many_has_its_own_id_and_window_up_to_the_cap(count):
    blocks = crowd(count)
    found = hops(film(blocks, 36, WIDE))
    pairs = Counter((a.tracker_id, id(a.window), nearest(blocks, a.xyxy)) for hop in found for a in hop.actors)
    assert [len(set(column)) for column in zip(*pairs, strict=True)] == [min(count, MAX_ACTORS)] * 3
    assert list(pairs.values()) == [len(found)] * min(count, MAX_ACTORS)


def relay(frames):
    """A full house, in which one stops and then another starts."""
    stopper, *others, starter = crowd(MAX_ACTORS + 1)
    blocks = [stopper._replace(moves=((0, 28),)), *others, starter._replace(moves=((28, math.inf),))]
    return blocks, film(blocks, frames, WIDE)


def test_a_newcomer_takes_the_window_of_one_who_keeps_still():
    blocks, images = relay(60)
    found = hops(images)
    first, last = ({nearest(blocks, each.xyxy): each for each in hop.actors} for hop in (found[0], found[-1]))
    assert (first.keys() - last.keys(), last.keys() - first.keys()) == ({0}, {MAX_ACTORS})
    assert last[MAX_ACTORS].window is first[0].window
    assert last[MAX_ACTORS].tracker_id == MAX_ACTORS + 1


def test_memory_does_not_grow_as_actors_come_and_go():
    period, made = round((PATIENCE + 2) * RATE), []
    blocks = [block._replace(moves=((4 * n, 4 * n + 40),)) for n, block in enumerate(crowd(MAX_ACTORS + 3))]
    images, used = film(blocks, period, WIDE), []
    stream, seen = Snippets(SETTINGS, lambda size: made.append(size) or Spy(size)), set()
    tracemalloc.start()
    for turn in range(4):
        for number, image in enumerate(images[:: -1 if turn % 2 else 1], turn * period):
            seen |= ids(stream.push(image, number / RATE))
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert len(made) == MAX_ACTORS < len(seen) / 2
    assert used[3] - used[1] < 2 * SETTINGS.rows * SETTINGS.columns


@pytest.mark.parametrize("how", ["gap", "step back", "turned"])
def test_a_break_ends_every_event_and_no_id_comes_twice(recogniser, how):
    images = film([Block(40, 60), Block(110, 60)], 30)
    later = [np.ascontiguousarray(image.T) for image in images] if how == "turned" else images
    start = {"gap": 1.3 + LONGEST_GAP, "step back": 0.1, "turned": 30 / RATE}[how]
    ended = events(recogniser, images + later, np.r_[np.arange(30) / RATE, start + np.arange(30) / RATE])
    assert ended == pytest.approx({1: 29 / RATE, 2: 29 / RATE, 3: start + 29 / RATE, 4: start + 29 / RATE})


def test_the_event_of_an_actor_that_vanishes_ends_while_another_goes_on(recogniser):
    stayer = Block(110, 60)
    ended = events(recogniser, film([Block(40, 60), stayer], 110)[:30] + film([stayer], 110)[30:])
    first, second = sorted(ended.values())
    assert 30 / RATE < first < 30 / RATE + PATIENCE + 0.7 < second == pytest.approx(109 / RATE)


def test_the_event_of_an_evicted_actor_ends(recogniser):
    first, *rest = sorted(events(recogniser, relay(62)[1]).values())
    assert first < 61 / RATE
    assert rest == pytest.approx([61 / RATE] * MAX_ACTORS)


def test_a_small_latecomer_is_never_cut_from_frames_that_were_not_kept_in_full(monkeypatch):
    frames = []
    for name in ("prime", "advance"):
        monkeypatch.setattr(Spy, name, lambda self, frame, box=None: frames.append(frame.copy()))
    behind = np.full((480, 640), 210, np.uint8)
    dawn = [behind - 2 * min(max(40 - number, 0), 15) for number in range(70)]
    assert hops(dawn + film([Block(300, 240, 60)], 25, behind=behind))[-1].actors
    assert len(frames) > 20
    assert {frame[0, 0] for frame in frames} == {210}


@pytest.mark.parametrize(("height", "actors"), [(2, 0), (16, 1)])
def test_a_long_edge_that_flickers_is_no_actor(height, actors):
    images = [ground().copy() for _ in range(30)]
    for number, image in enumerate(images):
        image[60 : 60 + height, 40:100] = 60 * (number % 3)
    assert len(ids(hops(images))) == actors
