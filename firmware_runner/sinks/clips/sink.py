"""Decides which clips there are, and which packets go into each. It never touches the disk itself."""

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kinegrove.edge.action.events import RELEASE
from kinegrove.edge.results import EVENTS, ActionResult, Actor, Crossing, Detections, Event, Result, Visit
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sinks.clips.clip import BEFORE, LONGEST, Clip, Trail
from kinegrove.firmware_runner.sinks.clips.folder import Folder
from kinegrove.firmware_runner.sinks.clips.near_misses import QUIET_SECONDS, NearMisses, is_close
from kinegrove.firmware_runner.sinks.clips.record import Box
from kinegrove.firmware_runner.sinks.clips.take import Take
from kinegrove.firmware_runner.sinks.clips.writer import Writer
from kinegrove.firmware_runner.sinks.pictures import begins
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.reading import Frame
from kinegrove.firmware_runner.video.replay.copying import LAST_STEP
from kinegrove.firmware_runner.video.replay.reel import Reel, Shot

TURN_SECONDS = 0.5  # Of the stream, between moves of packets.
SHARED_SECONDS = 2.0  # Clips of a type that begin within this share a video,
MOST_TAKES = 6  # and so do any that begin while this many are being written.
MOST_CLIPS = 128  # In the making.


class ClipSink:
    """It must come before any sink that writes lines, since it tells `status` their clips. `limit` is in bytes."""

    def __init__(self, path: Path, limit: int, reel: Reel, status: Status, source: str, live: bool) -> None:
        self._folder, self._reel, self._status, self._source = Folder(path), reel, status, source
        self._writer = Writer(self._folder, limit, live)
        self._open: dict[tuple[Any, ...], Clip] = {}  # Until their end lines, which may outlast their videos.
        self._waiting: list[Clip] = []  # For their packets to reach the ring.
        self._takes: list[Take] = []
        self._actors, self._objects, self._near_misses = Trail(), Trail(), NearMisses()
        self._near: Clip | None = None  # The latest near miss, until it is written,
        self._near_shot: Shot | None = None  # and its frame, while an event may yet come of it.
        self._near_seen = self._turn_due = -math.inf
        self._shots: deque[Shot] = deque(maxlen=2)
        self._detected: Shot | None = None  # The frame that a side task is likely to be working on.
        self._said_busy = False

    def open(self) -> None:
        self._writer.start()

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        if frame and (shot := self._reel.shot):
            self._shots.append(shot)
            self._detected = self._detected or (shot if self._status.uses_lines else None)
        if results:
            self._take_in(frame, results)
        if frame and frame.time >= self._turn_due:
            self._turn_due = frame.time + TURN_SECONDS
            self._turn(ending=False)
        elif not self._status.watching:
            self._turn(ending=True)

    def close(self) -> None:
        try:
            self._reel.settle(ending=True)
            self._turn(ending=True)
        finally:
            self._writer.close()

    def _take_in(self, frame: Frame | None, results: Sequence[Result]) -> None:
        names, new = dict[Result, str](), list[Clip]()
        for result in results:
            if isinstance(result, EVENTS) and (clip := self._begin(result) if begins(result) else self._end(result)):
                names[result] = clip.name
                new += [clip] * begins(result)
        self._status.clips = names
        for time in {clip.start for clip in new}:
            self._writer.mark(self._shot_at(time), [clip for clip in new if clip.start == time])
        for result in results:
            if isinstance(result, ActionResult):
                self._see_actors(result)
            elif isinstance(result, Detections):
                self._see_objects(result, new)
                self._detected = self._shots[-1] if frame else None

    def _shot_at(self, time: float) -> Shot:
        return min(filter(None, [*self._shots, self._detected]), key=lambda shot: abs(shot.time - time))

    def _begin(self, result: Event | Visit | Crossing) -> Clip | None:
        if isinstance(result, Event):
            self._near_misses.count_event()
            if (near := self._near) and near.line["tracker_id"] == result.tracker_id:
                near.withdrawn, self._near, self._near_shot = True, None, None
        if not self._has_room():
            return None
        line, layout = self._status.line(result), self._status.layout
        if points := layout.lines.get(line.get("line", "")) or layout.zones.get(line.get("zone") or ""):
            line = line | {"points": tuple((round(x, 1), round(y, 1)) for x, y in points)}
        clip = Clip(self._folder.new_name(line["type"]), line, result.time, confidence=line.get("confidence"))
        if isinstance(result, Crossing):
            clip.end = result.time
        else:
            self._open[_key(result)] = clip
        self._waiting.append(clip)
        return clip

    def _end(self, result: Event | Visit | Crossing) -> Clip | None:
        if clip := self._open.pop(_key(result), None):
            clip.end = result.time
            if isinstance(result, Event):
                clip.see_confidence(result.confidence)
        return clip

    def _has_room(self) -> bool:
        if len(self._waiting) + sum(len(take.clips) for take in self._takes) < MOST_CLIPS:
            return bool(self._shots) and self._writer.has_room()
        if not self._said_busy:
            self._said_busy = True
            say(f"over {MOST_CLIPS} events, visits and crossings came at once. The rest have no clips.")
        return False

    def _see_objects(self, found: Detections, new: list[Clip]) -> None:
        due = self._objects.pace.admits(found.time)
        if found.tracker_id is None or not (found.labels and (due or new or self._open)):
            return
        numbers, confidences = found.tracker_id.tolist(), found.confidence.tolist()
        if due:
            rows = zip(numbers, found.xyxy.tolist(), found.labels, confidences, strict=True)
            self._objects.add(Box(found.time, *row) for row in rows if row[0] > 0)
        of_number = dict(zip(numbers, confidences, strict=True))
        for clip in *self._open.values(), *new:
            if not clip.of_action and clip.line["tracker_id"] in of_number:
                clip.see_confidence(of_number[clip.line["tracker_id"]])

    def _see_actors(self, result: ActionResult) -> None:
        time, actors = result.time, {actor.tracker_id: actor for actor in result.actors}
        if self._actors.pace.admits(time):
            self._actors.add(Box(time, it.tracker_id, it.xyxy, it.label, it.confidence) for it in result.actors)
        for clip in self._open.values():
            if clip.of_action and clip.line["tracker_id"] in actors:
                clip.see_actor(actors[clip.line["tracker_id"]])
        if (actor := self._near_misses.push(result)) and not self._near:
            self._suspect(actor, time)
        if (near := self._near) and near.end > time:
            actor = actors.get(near.line["tracker_id"])
            if actor and (it := actor._evidence) and it.nearest == near.line["label"] and is_close(it):
                near.see_actor(actor)
                self._near_seen = time
            elif time - self._near_seen >= RELEASE:
                near.end = self._near_seen

    def _suspect(self, actor: Actor, time: float) -> None:
        assert actor._evidence
        shot = self._shot_at(time)
        width, height = shot.converter.upright(shot.picture)
        zones = self._status.layout.zones_of(actor.xyxy, (height, width))
        event = Event(time, actor._evidence.nearest, "start", actor.tracker_id, actor.xyxy, zones=zones)
        line = self._status.line(event) | {"type": "near_miss"}
        self._near, self._near_shot = Clip(self._folder.new_name("near_miss"), line, time), shot

    def _turn(self, ending: bool) -> None:
        """When `ending`, no frames are coming, so every clip is finished with what there is."""
        reel = self._reel
        reel.settle()
        reached = math.inf if ending else max(reel.copied.latest, reel.encoded.latest)
        if self._near and self._near_shot and reached >= self._near.start + QUIET_SECONDS:
            self._confirm(self._near, self._near_shot)
        for take in self._takes[:]:
            self._advance(take, ending=False)
        now = self._shots[-1].time if self._shots else 0.0
        for clip in [clip for clip in self._waiting if clip.start <= reached or clip.start < now - BEFORE]:
            self._waiting.remove(clip)
            self._assign(clip)
        for take in self._takes[:]:
            self._advance(take, ending)
        undecided = [self._near_shot, self._detected]  # Frames that a clip may yet start at.
        earliest = min([now, *(shot.time for shot in undecided if shot), *(clip.start for clip in self._waiting)])
        reel.trim(earliest - BEFORE - TURN_SECONDS)
        oldest = min(now, reel.copied.earliest, reel.encoded.earliest, *(take.first.time for take in self._takes))
        self._actors.forget(oldest)
        self._objects.forget(oldest)

    def _confirm(self, near: Clip, shot: Shot) -> None:
        self._near_shot = None
        if self._has_room():
            self._near_misses.keep(near.start)
            self._writer.mark(shot, [near])
            self._waiting.append(near)
        else:
            self._near = None

    def _assign(self, clip: Clip) -> None:
        since = clip.start - BEFORE
        rings = self._reel.copied, self._reel.encoded
        starts = [(ring, at) for ring in rings if (at := ring.start_for(clip.start, since)) is not None]
        # A ring that has stopped filling has nothing of this clip.
        starts = [(ring, at) for ring, at in starts if ring.latest >= clip.start] or starts
        if not starts:
            say(f"{clip.name} is lost: no key frame came before it.")
            self._near = None if clip is self._near else self._near
            return
        ring, place = min(starts, key=lambda each: max(each[0][each[1]].time, since))
        first, crowded = ring[place], len(self._takes) >= MOST_TAKES
        for take in reversed(self._takes):
            leader = take.clips[0]
            near = leader.type == clip.type and clip.start - leader.start <= SHARED_SECONDS
            covers = take.first.form is first.form and take.first.time <= max(first.time, since)
            if covers and (near or (crowded and clip.start - leader.start <= LONGEST)):
                take.clips.append(clip)
                return
        self._takes.append(take := Take(ring, place, first, [clip]))
        self._writer.begin(take)

    def _advance(self, take: Take, ending: bool) -> None:
        entries = take.pull()
        lost = bool(entries) and not self._writer.has_room()
        if entries and not lost:
            self._writer.add(take, entries)
        if not (lost or ending or take.over):
            return
        self._takes.remove(take)
        self._near = None if self._near in take.clips else self._near
        clips = [clip for clip in take.clips if not (lost or clip.withdrawn)]
        origin, size = take.first.time, take.first.form.upright
        trails = {True: self._actors, False: self._objects}
        boxes = {kind: trails[kind].within(origin, take.last) for kind in {clip.of_action for clip in clips}}
        seconds = round(take.last + LAST_STEP - origin, 3)
        records = [(clip, clip.record(self._source, size, origin, seconds, boxes[clip.of_action])) for clip in clips]
        self._writer.finish(take, records)


def _key(result: Event | Visit | Crossing) -> tuple[Any, ...]:
    return result.TYPE, result.tracker_id, result.zone if isinstance(result, Visit) else result.label
