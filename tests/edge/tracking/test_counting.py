from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove import InputError, LineZone, PolygonZone
from kinegrove.edge.region import Region
from kinegrove.edge.results import Crossing, Detections, Visit
from kinegrove.edge.tracking.layout import Layout
from tests.walks import SIZE, seen, walk

GATE, DOOR = {"gate": [300, 400, 300, 200]}, {"door": [300, 200, 500, 200, 500, 400, 300, 400]}
RATES = pytest.mark.parametrize(("fps", "drop"), [(5, 0), (7, 0.2), (25, 0.5), (60, 0)])


def watching(min_stay=None, **shapes):
    region = Region(Layout(**shapes), min_stay)
    region.crop(np.zeros(SIZE, np.uint8))
    return region


def play(region, frames):
    return [each for found in frames for each in region.restore([found])[1:]]


def count(frames, **settings):
    region = watching(**settings)
    return play(region, frames) + region.flush()


def ways(results):
    return [each.direction for each in results if isinstance(each, Crossing)]


def visits(results, zone):
    return [each for each in results if isinstance(each, Visit) and each.zone == zone]


def sway(start, x, y, across, down, period):
    return [(start + n * period / 2, x + across * (-1) ** n, y + down * (-1) ** n) for n in range(1, 12)]


def test_the_lines_of_someone_who_walks_through():
    frames = [*walk((0, 105, 300), (5, 605, 300)), seen(5.5, {}, hidden=[1]), seen(6, {})]
    lines = [each.to_dict() for each in count(frames, zones=DOOR, lines=GATE)]

    def line(kind, time, x, **fields):
        box = [x - 20, 200, x + 20, 300]
        return {"type": kind, "time": time, "label": "person", "tracker_id": 1, "xyxy": box, **fields}

    assert lines == [
        line("visit", 0.1, 115, state="start", zone=None),
        line("visit", 2.1, 315, state="start", zone="door"),
        line("crossing", 2.2, 325, line="gate", direction="in", counts={"in": 1, "out": 0}),
        line("visit", 4.4, 545, state="end", zone="door", seconds=1.9),
        line("visit", 6, 605, state="end", zone=None, seconds=5),
    ]


@RATES
@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        ([(0, 200, 300), (2, 400, 300), (4, 200, 300)], ["in", "out"]),
        ([(0, 200, 300), (2, 315, 300), (3, 315, 300), (5, 200, 300)], ["in", "out"]),  # Turns just beyond it.
        ([(0, 290, 300), (1, 290, 300), (3, 400, 300)], ["in"]),  # First seen just before it.
        ([(0, 400, 300), (2, 292, 300), (2.4, 292, 300)], ["out"]),  # Last seen just beyond it.
        ([(0, 200, 430), (2, 400, 430)], []),
        ([(0, 200, 300), (1, 200, 430), (3, 400, 430), (4, 400, 300), (6, 200, 300)], ["out"]),  # Round its end.
    ],
)
def test_crossings(stops, expected, fps, drop):
    assert ways(count(walk(*stops, fps=fps, drop=drop, jitter=1.5), lines=GATE)) == expected


def test_downward_is_in_for_a_line_drawn_from_left_to_right():
    down = list(walk((0, 300, 200), (2, 300, 400)))
    assert ways(count(down, lines={"step": [0, 300, 640, 300]})) == ["in"]
    assert ways(count(down, lines={"step": [640, 300, 0, 300]})) == ["out"]


@RATES
@pytest.mark.parametrize("period", [0.6, 2, 12])
def test_someone_who_sways_on_an_edge_counts_once(fps, drop, period):
    stops = [(0, 200, 300), *sway(2, 300, 300, 10, 0, period), (6 * period + 4, 400, 300)]
    results = count(walk(*stops, fps=fps, drop=drop, jitter=2), zones=DOOR, lines=GATE)
    assert (ways(results), len(visits(results, "door"))) == (["in"], 2)
    stops = [(0, 400, 120), *sway(2, 400, 200, 0, 7, period), (6 * period + 4, 400, 300)]
    results = count(walk(*stops, fps=fps, drop=drop, jitter=2), zones=DOOR, lines={"top": [0, 200, 640, 200]})
    assert (ways(results), len(visits(results, "door"))) == (["in"], 2)


def test_a_box_that_is_wrong_for_one_frame_moves_nobody():
    frames = [seen(n / 25, {1: (400 if n % 20 == 10 else 200, 300)}) for n in range(100)]
    assert [each.zone for each in count(frames, zones=DOOR, lines=GATE)] == [None, None]


def test_a_runner_seen_once_in_a_zone_has_visited_it():
    frames = [seen(n / 5, {1: (x, 300)}) for n, x in enumerate([50, 230, 410, 590, 630])]
    assert len(visits(count(frames, zones=DOOR), "door")) == 2


def test_someone_who_stops_a_little_outside_leaves_in_the_end():
    results = count(walk((0, 400, 300), (2, 285, 300), (20, 285, 300)), zones=DOOR)
    end = visits(results, "door")[1]
    assert (end.time, end.seconds) == pytest.approx((7, 1.7), abs=0.11)


def test_a_crossing_behind_a_post_counts_once_and_hiding_ends_no_visit():
    results = count(walk((0, 200, 300), (4, 450, 300), hidden=(1, 3)), lines=GATE)
    assert (ways(results), len(visits(results, None))) == (["in"], 2)
    assert results[1].time == pytest.approx(3.2)


@pytest.mark.parametrize("bottom", [476, 479, 480])
def test_shapes_at_the_frames_edge_hold_those_whom_it_cuts(bottom):
    shapes = {
        "zones": {"mat": [200, 400, 400, 400, 400, bottom, 200, bottom]},
        "lines": {"gate": [300, bottom, 300, 0]},
    }
    results = count(walk((0, 220, 520), (3, 380, 520)), **shapes)
    assert (ways(results), visits(results, "mat")[1].seconds) == (["in"], 3)


def test_passers_by_make_no_visit_but_do_cross():
    settings = {"zones": DOOR, "lines": GATE, "min_stay": 3}
    assert [type(each) for each in count(walk((0, 200, 300), (2, 600, 300)), **settings)] == [Crossing]
    start, end = visits(count(walk((1, 400, 300), (9, 400, 300)), **settings), "door")
    assert (start.time, end.seconds) == (4, 8)


def test_an_id_counts_only_once_the_tracker_is_sure_and_then_from_its_first_sighting():
    frames = [seen(n / 10, {1: (280 + 10 * n, 300)}, unsure=[1]) for n in range(8)]
    assert count(frames, lines=GATE) == []
    start, crossing, end = count([*frames, seen(0.8, {1: (360, 300)})], lines=GATE)
    assert (start.time, crossing.direction, end.seconds) == (0.8, "in", 0.8)


def test_a_photo_makes_no_visit():
    assert count([seen(0, {1: (400, 300)})], zones=DOOR) == []


def test_ids_that_come_and_go_leave_nothing_behind():
    region = watching(zones=DOOR, lines=GATE)
    play(region, (seen(n / 10, {n: (400, 300)}, unsure=[n] * (n % 2)) for n in range(1, 300)))
    assert len(region._counter._tracks) < 10


def test_nothing_under_an_ignored_polygon_counts():
    sign = [250, 250, 350, 250, 350, 350, 250, 350]
    assert count(walk((0, 270, 300), (3, 330, 300)), ignore=[sign], zones=DOOR, lines=GATE) == []
    results = count(walk((0, 150, 300), (2, 290, 300), (9, 290, 300), (11, 450, 300)), ignore=[sign], lines=GATE)
    assert [(each.state, each.time < 3) for each in results] == [
        ("start", True), ("end", True), ("start", False), ("end", False)
    ]  # fmt: skip
    assert len(count(walk((0, 150, 300), *sway(1, 250, 300, 10, 0, 2)), ignore=[sign])) == 2


def test_a_new_layout_ends_only_the_visits_of_zones_that_are_gone():
    region = watching(zones=DOOR | {"yard": DOOR["door"]}, lines=GATE)
    play(region, walk((0, 200, 300), (2, 400, 300)))
    (end,) = region.redraw(Layout(zones=DOOR, lines={"gate": [450, 400, 450, 200]}), SIZE)
    assert (end.state, end.zone) == ("end", "yard")
    assert play(region, walk((2.1, 400, 300), (4, 400, 300))) == []
    assert region.counts.occupancy == region.counts.visits == {None: 1, "door": 1}
    assert region.counts.crossings == {"gate": {"in": 1, "out": 0}}


def test_shapes_and_tracks_scale_with_the_frame():
    region = watching(lines=GATE)
    results = play(region, walk((0, 200, 300), (2, 400, 300)))
    region.crop(np.zeros((240, 320), np.uint8))
    results += play(region, walk((2.1, 200, 150), (3, 200, 150), (4, 100, 150)))
    assert (ways(results), results[-1].time > 3.5) == (["in", "out"], True)


PLACES = st.dictionaries(st.integers(1, 3), st.tuples(st.integers(0, 640), st.integers(0, 520)))
IDS = st.lists(st.integers(1, 3), max_size=2)


@given(st.lists(st.tuples(st.sampled_from([0, 0.02, 0.2, 0.2, 2, -1]), PLACES, IDS, IDS), min_size=20, max_size=60))
def test_every_start_has_one_end_and_the_counts_agree_with_the_lines(steps):
    region, results, time = watching(zones=DOOR, lines=GATE, ignore=[[0, 0, 350, 0, 0, 480]]), [], 0
    for step, *frame in steps:
        results += play(region, [seen(time := time + step, *frame)])
    results += region.flush()
    for zone in (None, "door"):
        for number in (1, 2, 3):
            states = [each.state for each in visits(results, zone) if each.tracker_id == number]
            assert states == ["start", "end"] * (len(states) // 2)
        assert (region.counts.occupancy[zone], region.counts.visits[zone]) == (0, len(visits(results, zone)) / 2)
    assert Counter(region.counts.crossings["gate"]) == Counter(ways(results))


@pytest.mark.parametrize(("jitter", "gaps", "within"), [(0, 0, 0.03), (0.05, 0, 0.03), (0.05, 0.03, 0.1)])
def test_upright_lines_count_as_the_labelled_tracks_do(real_data, jitter, gaps, within):
    """Each side of a box trembles by `jitter` of its height, and a track hides for a second at `gaps` of frames.

    Whoever crosses while hidden, and leaves or turns back before they are seen again, cannot be counted.
    """
    rows, rng = np.loadtxt(real_data / "tracks/pets-train.txt", delimiter=","), np.random.default_rng(0)
    columns, rows = np.arange(60, 740, 25), rows[np.lexsort(rows[:, :2].T)]
    tracks = np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) != 1) + 1)  # Two people leave, and come back elsewhere.
    true = sum(np.diff((each[:, 2] + each[:, 4] / 2)[:, None] > columns, axis=0).sum() for each in tracks)
    region, back = Region(Layout(lines={str(x): [x, 576, x, 0] for x in columns})), np.zeros(100)
    region.crop(np.zeros((576, 768), np.uint8))
    for frame in range(1, 401):
        here = rows[rows[:, 0] == frame]
        ids, boxes = here[:, 1].astype(int), np.hstack([here[:, 2:4], here[:, 2:4] + here[:, 4:6]])
        boxes = np.float32(boxes + rng.normal(0, jitter, boxes.shape) * here[:, 5:6])
        back[ids[rng.random(len(ids)) < gaps]] = frame + 7
        shown, everyone = np.flatnonzero(back[ids] <= frame).tolist(), frozenset(ids.tolist())
        found = Detections(frame / 7, ["person"] * len(ids), boxes, boxes[:, 0], tracker_id=ids, _followed=everyone)
        region.restore([found._only(shown)])
    region.flush()
    counted = sum(sum(each.values()) for each in region.counts.crossings.values())
    print(f"{counted} of {true} crossings")
    assert counted == pytest.approx(true, rel=within)


def test_a_polygon_zone_tells_who_is_in_it():
    zone = PolygonZone(np.array([[300, 200], [500, 200], [500, 479], [300, 479]]))
    inside = zone.trigger(seen(0, {1: (400, 300), 2: (290, 300), 3: (400, 520), 4: (400, 190)}))
    assert (inside.tolist(), zone.current_count) == ([True, False, True, False], 2)
    assert (zone.trigger(seen(0, {})).dtype, zone.current_count) == (bool, 0)


def test_a_line_zone_tells_who_has_crossed():
    line = LineZone((300, 400), np.array([300, 200]))
    frames = [seen(n / 10, {5: (200 + 10 * n, 300), 6: (100, 300), 7: (450 - 8 * n, 300)}) for n in range(20)]
    assert np.sum([line.trigger(each) for each in frames], 0).tolist() == [[1, 0, 0], [0, 0, 0]]
    line.flush()
    assert (line.in_count, line.out_count) == (1, 1)
    with pytest.raises(InputError, match="results of push"):
        line.trigger(Detections(0, [], np.zeros((0, 4), np.float32), np.zeros(0, np.float32)))
    with pytest.raises(InputError, match="not list"):
        line.trigger(frames)
