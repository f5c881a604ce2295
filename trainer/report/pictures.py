"""The worst mistakes, as small pictures inside the page. Lines and names lie over them, as SVG."""

import base64
import heapq
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.trainer.report.markup import Content, Markup, shortened, tag
from kinegrove.trainer.report.page import Report

MOST_MISTAKES = 12
SIDE = 400  # Pixels.


def shrunk(image: NDArray[Any], side: int = SIDE, how: int = cv2.INTER_AREA) -> NDArray[Any]:
    scale = min(side / max(image.shape[:2]), 1)
    return cv2.resize(image, [max(round(scale * each), 1) for each in image.shape[1::-1]], interpolation=how)


class Photo:
    """A BGR image, and marks in its own pixels. A mark's `kind` is a class of style.css."""

    def __init__(self, image: NDArray[Any], side: int = SIDE) -> None:
        self._jpeg = cv2.imencode(".jpg", shrunk(image, side), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        self._scale = SIDE / max(image.shape[:2])
        self._size = self._scale * np.array(image.shape[1::-1])
        self._marks: list[Markup] = []

    def line(self, ends: NDArray[Any], kind: str) -> None:
        if np.isfinite(ends).all():
            x1, y1, x2, y2 = self._scale * ends.ravel()
            self._marks.append(tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=kind))

    def box(self, xyxy: NDArray[Any], kind: str, label: str = "") -> None:
        x, y, right, bottom = (self._scale * xyxy).clip(0, np.tile(self._size, 2))
        self._marks.append(tag("rect", x=x, y=y, width=right - x, height=bottom - y, class_=kind))
        if label:
            anchor, start = ("end", right - 3) if x > 0.7 * self._size[0] else ("start", x + 3)
            self._marks.append(tag("text", shortened(label, 26), x=start, y=y + 14, text_anchor=anchor, class_=kind))

    def markup(self, caption: str) -> Markup:
        image = tag("img", src=f"data:image/jpeg;base64,{base64.b64encode(self._jpeg).decode()}", alt=caption)
        marks = tag("svg", self._marks, viewBox="0 0 {:.1f} {:.1f}".format(*self._size)) if self._marks else None
        return tag("div", tag("div", image, marks, class_="photo"), tag("small", caption) if caption else None)


def key(colours: Mapping[str, str]) -> Markup:
    """Names beside their CSS colours."""
    items = (tag("span", tag("i", style=f"background:{own}"), shortened(name, 40)) for name, own in colours.items())
    return tag("p", items, class_="key")


def add_mistakes(
    report: Report,
    note: str,
    severity: Iterable[float],
    show: Callable[[int], tuple[Path, str, Content]],
    layout: str = "gallery",
    kinds: Mapping[str, str] | None = None,
    title: str = "Worst mistakes",
) -> None:
    """The examples of most `severity`, if above 0. `show` gives one's file, what went wrong, and its pictures.

    Only these few are read again, so that scoring need keep no image. `kinds` names the marks, for a key.
    """

    def figure(number: int) -> Markup:
        try:
            path, words, pictures = show(number)
        except InputError as error:  # The file has changed since it was scored.
            return tag("figure", tag("figcaption", str(error)))
        return tag("figure", pictures, tag("figcaption", tag("code", report.file_name(path)), words))

    worst = heapq.nlargest(MOST_MISTAKES, enumerate(severity), key=lambda each: each[1])
    if figures := [figure(number) for number, own in worst if own > 0]:
        note += " Check their labels first: a wrong label looks like a bad mistake."
        legend = key({name: f"var(--{kind})" for name, kind in kinds.items()}) if kinds else None
        report.section(title, note, legend, tag("div", figures, class_=layout))
