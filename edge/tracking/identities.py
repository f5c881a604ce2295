"""One `tracker_id` for one person, though each task numbers its own tracks.

A new track takes the id of another task's box that suits it, or else the next number. A pose suits the top of a
detection. An actor suits a box that it overlaps, if half of it is within an arm's reach of that box, or it covers half
of the box. No two tracks of one task share an id, so while an actor's event is open, no other actor can take its id.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kinegrove.edge.results import ActionResult, Detections, Event, Poses, Result
from kinegrove.edge.tracking.boxes import Box, area, overlap, shared_area

TRACKED = Detections, Poses, ActionResult  # By rank: where two disagree, the later gives way.
OBJECT, POSE, ACTOR = range(3)
RECENT = 1.5  # Seconds between boxes that are compared. In a still scene, a live run detects once a second.
DOUBTED_FOR = 0.5  # Seconds of disagreement that change an id. Someone who passes by takes less.
KEPT_FOR, MOST_KEPT = 5.0, 128  # For tracks that are out of sight. The tracker hides one for up to 4 s.
ARM = 0.25  # How far what moves may stick out of a person's box, in its longer side.
LEAST_INSIDE, LEAST_OVERLAP = 0.5, 0.2


@dataclass(eq=False, slots=True)
class _Identity:
    number: int
    ranks: set[int] = field(default_factory=set)  # Of the tasks that have had it.


@dataclass(slots=True)
class _Link:
    """A task's track. While it is `pinned`, by an open event or a possible visit, it keeps its identity."""

    identity: _Identity
    box: Box
    seen: float
    agreed: float
    pinned: bool = False
    shown: bool = True


def _fit(first: tuple[int, Box], second: tuple[int, Box]) -> float:
    """How well the boxes of two ranks suit one person: 0 if they do not."""
    (_, body), (rank, part) = (first, second) if first[0] < second[0] else (second, first)
    left, top, right, bottom = body
    if rank == POSE:  # Its box is round the head and shoulders.
        upper = overlap((left, top, right, min(bottom, top + right - left)), part)
        return upper if upper >= LEAST_OVERLAP else 0.0
    if not (shared := shared_area(body, part)):
        return 0.0
    arm, smaller = ARM * max(right - left, bottom - top), min(area(body), area(part))
    near = shared_area((left - arm, top - arm, right + arm, bottom), part) >= LEAST_INSIDE * area(part)
    return shared / smaller + overlap(body, part) if near or shared >= LEAST_INSIDE * smaller else 0.0


class Identities:
    """Takes each result of tasks whose results are of `kinds`, once, and gives it shared ids.

    A new track takes the id of the other tasks' box that suits it best, or else a new one. A detection keeps its id.
    A pose, or an actor with no open event, gives its own up when a task of higher rank has disagreed for a while.
    A lone task keeps its own ids, but after a `restart` they are raised above all that were given.
    """

    def __init__(self, kinds: Iterable[type[Result]]) -> None:
        self.joins = len(set(kinds).intersection(TRACKED)) > 1
        self._count = 0
        self.restart()

    def restart(self) -> None:
        """All tracks are over, and the tasks may number theirs from 1 again."""
        self._links: tuple[dict[int, _Link], ...] = {}, {}, {}
        self._before = self._count

    def restart_actors(self) -> None:
        """As `restart`, for the action task alone."""
        self._links[ACTOR].clear()
        self._before = self._count

    def push(self, results: list[Result]) -> list[Result]:
        return [self._joined(each) if self.joins else self._raised(each) for each in results]

    def _raised(self, result: Result) -> Result:
        self._count = max(self._count, self._before + max(_boxes(result), default=0))
        return _renumbered(result, lambda own: own + self._before) if self._before else result

    def _joined(self, result: Result) -> Result:
        if not isinstance(result, (*TRACKED, Event)):
            return result
        rank = ACTOR if isinstance(result, Event) else TRACKED.index(type(result))
        links, boxes = self._links[rank], _boxes(result)
        if not isinstance(result, Event):
            if isinstance(result, Detections):
                for own, link in links.items():
                    link.pinned = own in result._followed
            self._follow(rank, boxes, result.time)
        self._link(rank, {own: box for own, box in boxes.items() if own not in links}, result.time)
        if isinstance(result, Event) and boxes:
            links[result.tracker_id].pinned = result.state == "start"
        return _renumbered(result, lambda own: links[own].identity.number if own in links else 0)

    def _follow(self, rank: int, boxes: dict[int, Box], time: float) -> None:
        """Moves the known tracks to their `boxes`, and unlinks those that are gone or have the wrong id."""
        links = self._links[rank]
        absent = [own for own, link in links.items() if not link.pinned and (own not in boxes or not link.shown)]
        for place, own in enumerate(reversed(absent)):
            if place >= MOST_KEPT or abs(time - links[own].seen) > KEPT_FOR:
                del links[own]
        for own, link in links.items():
            link.shown = own in boxes
            if link.shown:
                link.box, link.seen = boxes[own], time
        leaders: dict[_Identity, list[tuple[int, Box]]] = {}
        for other, each in self._shown(range(rank), time):
            leaders.setdefault(each.identity, []).append((other, each.box))
        taken = self._taken(rank) if leaders else ()
        free = [each for identity, held in leaders.items() if identity not in taken for each in held]
        for own, link in [each for each in links.items() if each[1].shown]:
            # It agrees with a box of its own id that suits it. With no such id in sight, no free box may suit it.
            theirs = leaders.get(link.identity)
            if any(_fit(each, (rank, link.box)) for each in theirs or free) == bool(theirs):
                link.agreed = time
            elif not link.pinned and abs(time - link.agreed) >= DOUBTED_FOR:
                del links[own]

    def _link(self, rank: int, new: dict[int, Box], time: float) -> None:
        if not new:
            return
        links, taken, chosen = self._links[rank], self._taken(rank), {}
        # An actor may drift from one person to the next, so no task takes back its old id from one of lower rank.
        pairs = [
            (other, -fit, own, each.identity)
            for other, each in self._shown({OBJECT, POSE, ACTOR} - {rank}, time)
            if other < rank or rank not in each.identity.ranks
            for own, box in new.items()
            if (fit := _fit((other, each.box), (rank, box)))
        ]
        for _, _, own, identity in sorted(pairs, key=lambda pair: pair[:3]):
            if own not in chosen and identity not in taken:
                chosen[own] = identity
                taken.add(identity)
        for own in [own for own, link in links.items() if link.identity in chosen.values()]:
            del links[own]  # It is out of sight, and its person has a new track.
        for own, box in sorted(new.items()):
            if own not in chosen:
                self._count += 1
                chosen[own] = _Identity(self._count)
            chosen[own].ranks.add(rank)
            links[own] = _Link(chosen[own], box, time, time)

    def _shown(self, ranks: Iterable[int], time: float) -> Iterator[tuple[int, _Link]]:
        for rank in ranks:
            yield from ((rank, it) for it in self._links[rank].values() if it.shown and abs(time - it.seen) <= RECENT)

    def _taken(self, rank: int) -> set[_Identity]:
        return {link.identity for link in self._links[rank].values() if link.shown or link.pinned}


def _boxes(result: Result) -> dict[int, Box]:
    """By the task's own ids, which count from 1."""
    if isinstance(result, ActionResult):
        return {each.tracker_id: each.xyxy for each in result.actors}
    if isinstance(result, Event) and result.tracker_id:
        return {result.tracker_id: result.xyxy}
    if isinstance(result, Detections | Poses) and result.tracker_id is not None:
        return dict(zip(result.tracker_id.tolist(), result.xyxy.tolist(), strict=True))
    return {}


def _renumbered(result: Result, shared: Callable[[int], int]) -> Result:
    """`shared` gives 0 for a track that has never been shown."""
    if isinstance(result, ActionResult):
        return replace(result, actors=tuple([it._numbered(shared(it.tracker_id)) for it in result.actors]))
    if isinstance(result, Event):
        return replace(result, tracker_id=shared(result.tracker_id))
    if isinstance(result, Detections | Poses) and result.tracker_id is not None:
        before = result.tracker_id.tolist()
        numbers = np.array(after := [shared(own) for own in before], np.int64)
        if isinstance(result, Poses):
            if after == before == sorted(before):
                return result
            return replace(result, tracker_id=numbers)._only(numbers.argsort().tolist())
        return replace(result, tracker_id=numbers, _followed=frozenset(map(shared, result._followed)) - {0})
    return result
