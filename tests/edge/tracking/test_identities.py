import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.edge.results import ActionResult, Actor, Detections, Event, ImageResult, Poses
from kinegrove.edge.tracking.identities import MOST_KEPT, TRACKED, Identities


def objects(time, places, hidden=()):
    """People 40 by 100 pixels. `places` has the middle of each, by id."""
    boxes = np.float32([(x - 20, 50, x + 20, 150) for x in places.values()]).reshape(-1, 4)
    ids, sure = np.int64(list(places)), np.ones(len(places), np.float32)
    return Detections(time, ["person"] * len(places), boxes, sure, None, ids, frozenset([*places, *hidden]))


def poses(time, places):
    boxes = np.float32([(x - 20, 48, x + 20, 84) for x in places.values()]).reshape(-1, 4)
    joints = np.zeros((len(places), 10, 3), np.float32) + boxes[:, None, :1]
    return Poses(time, np.int64(list(places)), boxes, np.ones(len(places), np.float32), joints)


def arm(x):
    """Most of it is outside its person's box."""
    return x + 10, 40, x + 50, 80


def actors(time, places):
    return ActionResult(time, "wave", 1, {}, tuple(Actor(own, arm(x), "wave", 1) for own, x in places.items()))


def ids(result):
    if isinstance(result, Event):
        return result.tracker_id
    return [it.tracker_id for it in result.actors] if isinstance(result, ActionResult) else result.tracker_id.tolist()


@pytest.fixture
def push():
    identities = Identities(TRACKED)
    return lambda *results: [ids(each) for each in identities.push(list(results))]


def test_a_person_has_one_id_whichever_task_sees_them_first(push):
    assert push(actors(0, {7: 300})) == [[1]]
    assert push(poses(0.1, {1: 100, 2: 300}), objects(0.1, {1: 500, 2: 300, 3: 100})) == [[1, 2], [3, 1, 2]]
    assert push(actors(0.2, {7: 300, 8: 500, 9: 700})) == [[1, 3, 4]]


def test_poses_stay_in_order_of_id_and_hidden_objects_stay_followed():
    identities = Identities(TRACKED)
    results = [actors(0, {1: 900}), objects(0, {1: 100, 2: 300}), poses(0, {1: 300, 2: 100})]
    *_, people, later = identities.push([*results, objects(60, {2: 300}, hidden=[1, 5])])
    assert (ids(people), people.xyxy[:, 0].tolist(), people.keypoints[:, 0, 0].tolist()) == ([2, 3], *[[80, 280]] * 2)
    assert (ids(later), later._followed) == ([3], {2, 3})


@pytest.mark.parametrize("pause", [0.2, 600])
def test_someone_who_moves_again_gets_their_id_again(push, pause):
    push(objects(0, {1: 100, 2: 300}), actors(0, {1: 300}), actors(0.1, {}))
    assert push(objects(pause, {1: 100, 2: 300}), actors(pause, {2: 300})) == [[1, 2], [2]]


def test_two_who_part_end_with_their_own_ids(push):
    pair = ActionResult(0, "hug", 1, {}, (Actor(1, (80, 50, 170, 150), "hug", 1),))
    assert push(objects(0, {1: 100, 2: 150}), pair) == [[1, 2], [1]]
    told = [push(objects(n / 6, {1: 50, 2: 300}), actors(n / 6, {1: 300, 2: 50}))[1] for n in range(1, 12)]
    assert (told[0], told[-1]) == ([1, 3], [2, 1])


def test_an_id_lasts_from_an_events_start_to_its_end(push):
    push(objects(0, {1: 100, 2: 300}), actors(0, {1: 100}))
    assert push(Event(0, "wave", "start", 1, arm(100))) == [1]
    for time in range(1, 20):
        assert push(objects(time, {1: 100, 2: 300}), actors(time, {1: 300} if time < 9 else {}))[1] in ([1], [])
    assert push(actors(19, {2: 100}), Event(19, "wave", "end", 1, arm(300))) == [[3], 1]
    assert push(objects(20, {1: 100, 2: 300}), actors(20, {2: 100}))[1] == [1]


def test_what_passes_by_takes_no_id_and_an_actor_hands_none_to_the_next_person(push):
    push(objects(0, {1: 100}), actors(0, {1: 400}))
    for n, x in enumerate([300, 100, 100, 300], 1):
        assert push(objects(n / 6, {1: 100}), actors(n / 6, {1: x})) == [[1], [2]]
    assert push(objects(1, {2: 300}), objects(1.1, {3: 300})) == [[2], [3]]


def test_boxes_from_long_ago_suit_nobody(push):
    assert push(objects(0, {1: 100}), actors(2, {1: 100})) == [[1], [2]]


@pytest.mark.parametrize(("kinds", "after"), [([Detections, ImageResult], [6, 4]), (TRACKED, [4, 3])])
def test_no_id_is_given_again_after_a_restart(kinds, after):
    identities, results = Identities(kinds), [objects(0, {3: 100, 1: 300}), ImageResult(0, "open", {})]
    assert identities.joins != (identities.push(results)[0] is results[0])
    identities.restart()
    found, image = identities.push(results)
    assert (ids(found), found._followed, image) == (after, set(after), results[1])


def test_memory_is_capped_even_if_time_stands_still():
    identities = Identities(TRACKED)
    identities.push([actors(0, {own: 100}) for own in range(1, 3 * MOST_KEPT)])
    assert sum(map(len, identities._links)) == MOST_KEPT + 1


@given(st.integers(0, 2**32))
def test_ids_are_distinct_and_hold_on_any_stream(seed):
    random, identities = np.random.default_rng(seed), Identities(TRACKED)
    alive, made, events, given_to, last = [{}, {}, {}], 0, {}, {}, {}
    for step in range(200):
        rank, time = random.integers(3), step / 6
        tracks = alive[rank]
        for own in [own for own in tracks if random.random() < 0.1 and own not in events]:
            del tracks[own]
        if random.random() < 0.4:
            tracks[made := made + 1] = random.uniform(0, 300)
        tracks |= {own: x + random.normal(0, 10) for own, x in tracks.items()}
        shown = {own: x for own, x in tracks.items() if random.random() < 0.8}
        result = objects(time, shown, tracks) if rank == 0 else (poses, actors)[rank - 1](time, shown)
        told = dict(zip(shown, ids(identities.push([result])[0]), strict=True))
        assert len(set(told.values()) - {0}) == len(shown)
        for own, number in told.items() if rank == 0 else ():
            assert (given_to.setdefault(number, own), last.setdefault(own, number)) == (own, number)
        for own, number in told.items() if rank == 2 else ():
            assert events[own] == number if own in events else number not in events.values()
            if random.random() < 0.2:
                event = Event(time, "wave", "end" if own in events else "start", own, arm(shown[own]))
                assert ids(identities.push([event])[0]) == number
                if events.pop(own, None) is None:
                    events[own] = number
