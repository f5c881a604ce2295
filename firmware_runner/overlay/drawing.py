"""Draws results, zones and lines on frames."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED, ActionResult, Detections, Event, ImageResult, Poses, Result, Segments
from kinegrove.edge.tracking.counting import Counts
from kinegrove.edge.tracking.geometry import Polygon
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.overlay.palette import PALETTE, object_colours
from kinegrove.firmware_runner.overlay.sticks import visible_sticks
from kinegrove.firmware_runner.overlay.summaries import (
    action_caption,
    actor_caption,
    events_caption,
    image_caption,
    legend,
    line_caption,
    object_captions,
    zone_caption,
)

FONT = cv2.FONT_HERSHEY_SIMPLEX
BOX_COLOUR, ACTOR, EVENT = (80, 220, 80), (255, 140, 180), (40, 200, 255)
ZONE, LINE, IGNORED, REGION = (220, 220, 60), (26, 159, 255), (240, 120, 240), (255, 255, 255)  # As in the preview.
TRUNK, LEFT, RIGHT = (60, 230, 250), (250, 170, 40), (90, 70, 250)
SIDES = {"trunk": TRUNK, "left": LEFT, "right": RIGHT}
COLOURS = np.ascontiguousarray(PALETTE[:, ::-1])
SMALL = 0.6  # The size of all captions but those of the whole picture.
# A followed box narrower than FAR of the picture gets a TINY caption, or in a crowd ids would stray from their boxes.
FAR, TINY = 0.1, 0.32
FEW, MEDIUM = 4, 0.42  # More actors than a FEW get MEDIUM captions. A FEW events share a row.

Colour = tuple[int, ...]  # Blue, green and red.
Place = Callable[[float, float], tuple[int, int]]  # From a point of the frame to a pixel of the canvas.


def letterbox(image: NDArray[Any], width: int, height: int) -> tuple[NDArray[np.uint8], Place]:
    """A new BGR image (height, width, 3) with `image`, grey or BGR, scaled to fit in its middle."""
    scale = min(width / image.shape[1], height / image.shape[0])
    rows, columns = (max(1, round(side * scale)) for side in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    scaled = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    canvas[top : top + rows, left : left + columns] = scaled.reshape(rows, columns, -1)
    return canvas, lambda x, y: (round(left + scale * x), round(top + scale * y))


def draw_results(
    canvas: NDArray[np.uint8],
    results: Iterable[Result],
    place: Place,
    layout: Layout | None = None,
    counts: Counts | None = None,
    events: Sequence[Event] = (),
) -> None:
    """Draw `layout` and the last result of each kind on `canvas`, which is BGR: tints, then lines, then captions.

    `events` are the starts of those that are open. They are listed, and their actors and zones stand out.
    """
    layout, counts = layout or Layout(), counts or Counts()
    latest: dict[type, Any] = {type(result): result for result in results}
    if segments := latest.get(Segments):
        _tint(canvas, segments.mask, (0, 0), place)
    _draw_layout(canvas, layout, place, {zone for event in events for zone in event.zones})
    if objects := latest.get(Detections):
        _draw_objects(canvas, objects, place, object_colours(objects, segments))
    if people := latest.get(Poses):
        _draw_people(canvas, people, place)
    action = latest.get(ActionResult)
    actors = action.actors if action else ()
    colours = {actor.tracker_id: ACTOR for actor in actors} | {event.tracker_id: EVENT for event in events}
    for actor in actors:
        corners = place(*actor.xyxy[:2]), place(*actor.xyxy[2:])
        cv2.rectangle(canvas, *corners, colours[actor.tracker_id], _thickness(canvas))
    captions = Captions(canvas)
    for first in range(0, len(events), FEW):
        captions.write(events_caption(events[first : first + FEW]), size=SMALL, swatch=EVENT)
    if action and not actors:
        captions.write(action_caption(action))
    if image := latest.get(ImageResult):
        captions.write(image_caption(image))
    if segments:
        for index, text in reversed(legend(segments)):
            captions.write(text, (0, len(canvas)), SMALL, swatch=_colour(index))
    for name, points in layout.zones.items():
        captions.write(zone_caption(name, counts), _lowest(points, place), SMALL, swatch=ZONE)
    for name, points in layout.lines.items():
        captions.write(line_caption(name, counts), _lowest(points, place), SMALL, swatch=LINE)
    above = not (objects or people)  # Or their captions are there.
    for actor in actors:
        corner, size = place(actor.xyxy[0], actor.xyxy[1 if above else 3]), SMALL if len(actors) <= FEW else MEDIUM
        captions.write(actor_caption(actor), corner, size, above, paper=colours[actor.tracker_id])
    if people:
        named = objects.tracker_id if objects and objects.tracker_id is not None else ()
        for number, box in zip(people.tracker_id, people.xyxy, strict=True):
            if number not in named:
                captions.write(f"#{number}", place(*box[:2]), SMALL, above=True)
    if objects:
        for (who, sure), box in zip(object_captions(objects), objects.xyxy, strict=True):
            corner = place(*box[:2])
            far = objects.tracker_id is not None and place(*box[2:])[0] - corner[0] < FAR * canvas.shape[1]
            captions.write(who if far else f"{who} {sure}", corner, TINY if far else SMALL, above=True)


def _side(canvas: NDArray[np.uint8]) -> float:
    """The height of a 4:3 picture of the same area, by which lines and captions are sized."""
    return math.sqrt(0.75 * canvas.shape[0] * canvas.shape[1])


def _thickness(canvas: NDArray[np.uint8]) -> int:
    return max(1, round(_side(canvas) / 240))


def _colour(index: int) -> Colour:
    return tuple(COLOURS[index].tolist())


def _tint(canvas: NDArray[np.uint8], mask: NDArray[np.uint8], corner: tuple[int, int], place: Place) -> None:
    """Mix in, half and half, the colour of each index of `mask`, which starts at `corner` of the frame."""
    (left, top), (right, bottom) = place(*corner), place(corner[0] + mask.shape[1], corner[1] + len(mask))
    x, y = max(left, 0), max(top, 0)
    part = canvas[y : max(bottom, 0), x : max(right, 0)]
    if part.size and mask.size:
        scaled = cv2.resize(mask, (right - left, bottom - top), interpolation=cv2.INTER_NEAREST_EXACT)
        shown = scaled[y - top :, x - left :][: len(part), : part.shape[1]]
        mixed = cv2.addWeighted(part, 0.5, COLOURS.take(shown.astype(np.intp), axis=0), 0.5, 0)
        np.copyto(part, mixed, where=(shown != UNLABELLED)[..., None])


def _lowest(points: Polygon, place: Place) -> tuple[int, int]:
    """Where a shape's caption goes, since those who stand on it are above that."""
    return place(*max(points, key=lambda point: (point[1], -point[0])))


def _draw_layout(canvas: NDArray[np.uint8], layout: Layout, place: Place, busy: set[str]) -> None:
    """Outlines, with what is ignored darkened and the `busy` zones tinted. Each line has an arrow that points in."""
    thickness = _thickness(canvas)
    shapes: list[tuple[Polygon, Colour, Colour, float]] = [(each, IGNORED, (0, 0, 0), 2 / 3) for each in layout.ignore]
    shapes += [(each, ZONE, ZONE, 0.15 * (name in busy)) for name, each in layout.zones.items()]
    for polygon, outline, fill, opacity in shapes:
        corners = np.array([place(*point) for point in polygon], np.int32)
        if opacity:
            _shade(canvas, corners, fill, opacity)
        cv2.polylines(canvas, [corners], True, outline, thickness, cv2.LINE_AA)
    if layout.roi:
        cv2.rectangle(canvas, place(*layout.roi[:2]), place(*layout.roi[2:]), REGION, thickness)
    for start, end in layout.lines.values():
        ends = place(*start), place(*end)
        middle, way = (complex(*ends[0]) + complex(*ends[1])) / 2, complex(*end) - complex(*start)
        tip = middle + 1j * way / (abs(way) or 1) * max(10, len(canvas) / 16)  # With y downward, i turns to the right.
        tail, head = ((round(point.real), round(point.imag)) for point in (middle, tip))
        cv2.line(canvas, *ends, LINE, thickness + 1, cv2.LINE_AA)
        cv2.arrowedLine(canvas, tail, head, LINE, thickness + 1, cv2.LINE_AA, tipLength=0.35)


def _shade(canvas: NDArray[np.uint8], corners: NDArray[np.int32], colour: Colour, opacity: float) -> None:
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    part = canvas[top:bottom, left:right]
    if part.size:
        inside = cv2.fillPoly(np.zeros(part.shape[:2], np.uint8), [corners - (left, top)], (1,))
        mixed = cv2.transform(part, np.column_stack([(1 - opacity) * np.eye(3), opacity * np.array(colour)]))
        np.copyto(part, mixed, where=inside[..., None] > 0)


def _draw_objects(canvas: NDArray[np.uint8], found: Detections, place: Place, colours: list[int]) -> None:
    """Boxes, the surest on top. Objects with masks get a colour each."""
    for number, box in reversed(list(enumerate(found.xyxy))):
        colour: Colour = BOX_COLOUR
        if found._masks:
            index = colours[number]
            mask = np.where(found._masks.patches[number], np.uint8(index), np.uint8(UNLABELLED))
            _tint(canvas, mask, (int(box[0]), int(box[1])), place)
            colour = _colour(index)
        cv2.rectangle(canvas, place(*box[:2]), place(*box[2:]), colour, _thickness(canvas))


def _draw_people(canvas: NDArray[np.uint8], found: Poses, place: Place) -> None:
    """Boxes and skeletons, with left limbs in blue and right limbs in red."""
    for box in found.xyxy:
        cv2.rectangle(canvas, place(*box[:2]), place(*box[2:]), TRUNK, 1)
    for side, start, end in visible_sticks(found):
        cv2.line(canvas, place(*start), place(*end), SIDES[side], max(2, round(_side(canvas) / 160)), cv2.LINE_AA)


class Captions:
    """Each keeps clear of those written before it, and is left out if its column is full."""

    def __init__(self, canvas: NDArray[np.uint8]) -> None:
        self._canvas = canvas
        self._taken: list[tuple[int, int, int, int]] = []

    def write(
        self,
        text: str,
        corner: tuple[int, int] = (0, 0),
        size: float = 1.0,
        above: bool = False,
        swatch: Colour | None = None,
        paper: Colour | None = None,
    ) -> None:
        """Below or `above` `corner`, or as near to it as the text fits; smaller if it fits nowhere.

        It is white on black, or black on `paper`.
        """
        text = "".join(map(_drawable, text.encode(errors="backslashreplace").decode()))
        canvas, width = self._canvas, self._canvas.shape[1]
        (unit_width, unit_height), _ = cv2.getTextSize(text, FONT, 1.0, 1)
        unit_width += 2 * unit_height if swatch else 0
        scale = min(size * max(0.5, _side(canvas) / 500), 0.9 * width / max(unit_width, 1))
        thickness, margin = max(1, round(1.5 * scale)), math.ceil(6 * scale)
        (text_width, _), _ = cv2.getTextSize(text, FONT, scale, thickness)
        (_, ascent), descent = cv2.getTextSize("Ag", FONT, scale, thickness)  # So that all are equally tall.
        tall = ascent + descent + 2 * margin
        indent = tall if swatch else 0
        wide = indent + text_width + 2 * margin
        left = max(min(corner[0], width - wide), 0)
        top = self._free_row(left, corner[1] - above * tall, wide, tall)
        if top is None:
            return
        self._taken.append((left, top, left + wide, top + tall))
        canvas[top : top + tall, left : left + wide] = paper or 0
        if swatch:
            canvas[top + margin : top + tall - margin, left + margin : left + tall - margin] = swatch
        start = left + indent + margin, top + margin + ascent
        cv2.putText(canvas, text, start, FONT, scale, (0, 0, 0) if paper else (255, 255, 255), thickness, cv2.LINE_AA)

    def _free_row(self, left: int, wanted: int, wide: int, tall: int) -> int | None:
        lowest = max(len(self._canvas) - tall, 0)
        wanted = min(max(wanted, 0), lowest)
        spans = [(top, bottom) for start, top, end, bottom in self._taken if start < left + wide and left < end]
        rows = [wanted, *(row for top, bottom in spans for row in (bottom, top - tall) if 0 <= row <= lowest)]
        free = (row for row in rows if all(row >= bottom or row + tall <= top for top, bottom in spans))
        return min(free, key=lambda row: abs(row - wanted), default=None)


@cache
def _drawable(character: str) -> str:
    """`character`, or its escape if the font would draw "?", which would make labels look alike."""
    texts = character, "?", "?" * len(character.encode())  # OpenCV 4 draws one for each byte.
    drawn, *missing = (cv2.putText(np.zeros((40, 40), np.uint8), text, (4, 30), FONT, 1.0, (255,)) for text in texts)
    return ascii(character)[1:-1] if any(np.array_equal(drawn, marks) for marks in missing) else character
