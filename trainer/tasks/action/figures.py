"""Drawn people who wave, jump, walk and squat, alone or together."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import IDLE

ACTIONS = ("wave", "jump", "walk", "squat")
SIZE = (320, 240)
RATE = 25

_CYCLES_A_SECOND = {"wave": 1.3, "jump": 1.25, "walk": 0.85, "squat": 0.7, IDLE: 0.0}
_EASE_SECONDS = 0.3
_WALKING_TURN = 1.35  # Radians from facing the camera.

# Upper arm, forearm, thigh and shin, in body heights.
_BONES = np.array([0.17, 0.16, 0.235, 0.225])
_SIDES = np.array([-1.0, 1.0])

# BGR. Clothes are darker than any wall or floor, since the features see only brightness.
_SHIRTS = ((62, 72, 196), (160, 106, 38), (84, 132, 48), (30, 116, 204), (146, 76, 122), (128, 124, 24))
_TROUSERS = ((92, 60, 42), (58, 54, 52), (52, 70, 88))
_SKINS = ((150, 184, 232), (112, 152, 206), (78, 112, 164), (58, 82, 124))
_HAIRS = ((30, 30, 36), (34, 54, 88), (44, 92, 150))
_INK = (44, 38, 38)

Floats = NDArray[np.float64]
Image = NDArray[np.uint8]


class Part(NamedTuple):
    """What a person does, as (action, seconds) steps. Between steps, they ease to standing and back.

    They start at column `x`, and walk to the right if `heading` is 1, or to the left if it is -1.
    """

    figure: "Figure"
    script: Sequence[tuple[str, float]]
    x: float
    heading: int = 1
    tempo: float = 1.0
    vigour: float = 1.0
    phase: float = 0.0


def draw_clip(
    action: str, person: int, seconds: float, size: tuple[int, int] = SIZE, rate: float = RATE
) -> Iterator[Image]:
    """BGR frames (height, width, 3) of one of ACTIONS, or of "idle". `size` is (width, height).

    `person` seeds the build, clothes, tempo, position and room. The same arguments give the same frames.
    """
    width, height = size
    rng = np.random.default_rng(person)
    figure = Figure(rng, person, height * rng.uniform(0.51, 0.59), height * rng.uniform(0.86, 0.92))
    manner = rng.uniform((0.88, 0.88, 0), (1.12, 1.1, math.tau))
    # Odd people walk left and even ones right, so that any two show both ways.
    heading = -1 if person % 2 else 1
    part = Part(figure, [(action, seconds)], width * (0.5 - heading * rng.uniform(0.2, 0.27)), heading, *manner)
    return film(draw_room(rng, width, height), [part], rng, rate)


def film(room: Image, parts: Sequence[Part], rng: np.random.Generator, rate: float = RATE) -> Iterator[Image]:
    """One take of all `parts`, which are equally long, with a camera's noise. Later ones are drawn in front."""
    # Frames take windows of one strip of noise, which is far quicker than fresh noise for each.
    noise = rng.normal(0, 1.5, 2 * room.size).round().astype(np.int8)
    for stances in zip(*(_stances(part, room.shape[1], rate) for part in parts), strict=True):
        image = room.copy()
        for part, stance in zip(parts, stances, strict=True):
            part.figure.draw(image, *stance)
        grain = noise[rng.integers(room.size) :][: room.size].reshape(room.shape)
        yield cv2.add(image, grain, dtype=cv2.CV_8U).astype(np.uint8, copy=False)


def _stances(part: Part, width: int, rate: float) -> Iterator[tuple[float, Floats, float, float]]:
    """The arguments of `Figure.draw` for each frame. A walker turns round near the picture's edge."""
    figure, script, x, heading, tempo, vigour, phase = part
    turn, standing = heading * _WALKING_TURN, _pose(IDLE, 0)[0]
    for step, (action, seconds) in enumerate(script):
        cycles = _CYCLES_A_SECOND[action] * tempo
        for index in range(round(seconds * rate)):
            time = index / rate
            margin = min(time if step else math.inf, seconds - time if step < len(script) - 1 else math.inf)
            weight = math.sin(min(margin / _EASE_SECONDS, 1) * math.pi / 2) ** 2
            angles, lift = _pose(action, phase + math.tau * cycles * time)
            yaw = 0.0
            if action == "walk":
                if heading * (x / width - 0.5) > 0.36:
                    heading = -heading
                turn += float(np.clip(heading * _WALKING_TURN - turn, -6 / rate, 6 / rate))
                yaw = weight * turn
                x += 0.58 * figure.height * vigour * cycles * math.sin(yaw) / rate
            yield x, standing + weight * vigour * (angles - standing), weight * lift, yaw


def _pose(action: str, phase: float) -> tuple[Floats, float]:
    """Bone angles (side, bone, outwards or forwards) in radians from hanging, and lift in body heights."""
    angles = np.zeros((2, 4, 2))
    outwards, forwards = angles[..., 0], angles[..., 1]
    outwards[:] = 0.2, 0.1, 0.06, 0.02
    swing, lift = math.sin(phase), 0.0
    if action == "wave":
        outwards[:, :2] = 1.95 + 0.45 * swing, 2.5 + 0.7 * math.sin(phase - 0.5)
    elif action == "jump":
        lift, crouch = 0.2 * max(swing + 0.3, 0) / 1.3, max(-swing - 0.3, 0)
        forwards[:, 2:] = 0.7 * crouch, -0.7 * crouch
    elif action == "walk":
        stride, knee = _SIDES * swing, np.maximum(_SIDES * math.cos(phase + 0.5), 0) ** 2
        bones = -0.45 * stride, 0.35 - 0.6 * stride, 0.08 + 0.38 * stride, 0.38 * stride - 0.8 * knee
        forwards[:] = np.stack(bones, axis=1)
    elif action == "squat":
        depth = (1 + swing) / 2
        outwards[:] += depth * np.array([0.5, -1.7, 0.75, -0.6])
        forwards[:] = depth * np.array([0.5, 0.6, 1.15, -0.45])
        # The feet stay planted: the shins lean in by as much as the thighs lean out.
        outwards[:, 3] = 0.08 - outwards[:, 2]
    return angles, lift


def draw_room(rng: np.random.Generator, width: int, height: int) -> Image:
    """A pale, mottled wall above a floor."""
    room = np.empty((height, width, 3))
    skirting = round(height * rng.uniform(0.7, 0.76))
    room[:skirting] = rng.uniform(205, 222) + rng.uniform(-9, 9, 3)
    room[skirting:] = np.array([158, 182, 202]) + rng.uniform(-12, 8)
    room[skirting - height // 50 : skirting] = 238
    for cells, strength in ((4, 3.0), (48, 1.8)):
        mottle = rng.normal(0, strength, (cells, cells))
        room += cv2.resize(mottle, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    return room.clip(0, 255).astype(np.uint8)


class Figure:
    """One person, `height` pixels tall, on the row `ground`. They are posed in 3-D, and seen without perspective."""

    def __init__(self, rng: np.random.Generator, person: int, height: float, ground: float) -> None:
        self.height, self.ground = height, ground
        self.girth = rng.uniform(0.9, 1.15)
        self.shirt = _SHIRTS[person % len(_SHIRTS)]
        self.trousers, self.skin, self.hair = (
            colours[rng.integers(len(colours))] for colours in (_TROUSERS, _SKINS, _HAIRS)
        )

    def draw(self, image: Image, x: float, angles: Floats, lift: float, yaw: float) -> None:
        """Draw at column `x`, turned by `yaw` radians to the right. `angles` and `lift` are from `_pose`."""
        # Body space is in body heights from the pelvis: sideways, down, forwards.
        out, forward = angles[..., 0], angles[..., 1]
        directions = (_SIDES[:, None] * np.sin(out), np.cos(out) * np.cos(forward), np.cos(out) * np.sin(forward))
        bones = np.stack(directions, axis=-1) * _BONES[:, None]
        shoulders = np.array([(side * 0.088 * self.girth, -0.285, 0) for side in _SIDES])
        hips = np.array([(side * 0.042 * self.girth, 0, 0) for side in _SIDES])
        arms = np.cumsum([shoulders, bones[:, 0], bones[:, 1]], axis=0)
        legs = np.cumsum([hips, bones[:, 2], bones[:, 3]], axis=0)
        floor = legs[2, :, 1].max() + 0.03 + lift
        camera = self.height * np.array([(math.cos(yaw), 0), (0, 1), (math.sin(yaw), 0)])
        origin = np.array([x, self.ground - self.height * floor])

        def stroke(points: Sequence[Sequence[float]] | Floats, width: float, colour: Sequence[float]) -> None:
            # In sixteenths of a pixel, so that slow motion is smooth.
            line = (16 * (np.asarray(points) @ camera + origin)).round().astype(np.int32)
            radius = self.height * width / 2
            for joint in line.tolist():
                cv2.circle(image, joint, round(16 * radius), colour, cv2.FILLED, cv2.LINE_AA, 4)
            cv2.polylines(image, [line], False, colour, max(round(2 * radius) - 1, 1), cv2.LINE_AA, 4)

        def draw_leg(side: int, shade: float) -> None:
            ankle = legs[2, side]
            stroke(legs[:, side], 0.074 * self.girth, np.multiply(self.trousers, shade).tolist())
            stroke(np.add(ankle, [(0, 0.012, -0.01), (_SIDES[side] * 0.025, 0.015, 0.055)]), 0.048, _INK)

        def draw_arm(side: int, shade: float) -> None:
            stroke(arms[:, side], 0.054 * self.girth, np.multiply(self.shirt, shade).tolist())
            stroke(arms[2:, side] + 0.12 * bones[side, 1], 0.056, self.skin)

        centre = round(16 * x), round(16 * self.ground)
        shadow = round(16 * self.height * (0.17 - 0.3 * lift)), round(16 * self.height * 0.025)
        cv2.ellipse(image, centre, shadow, 0, 0, 360, (136, 156, 174), cv2.FILLED, cv2.LINE_AA, 4)
        near, far = (0, 1) if yaw >= 0 else (1, 0)
        shade = 1 - 0.25 * abs(math.sin(yaw))
        in_front = (far, near) if abs(yaw) < 0.7 else (near,)
        if far not in in_front:
            draw_arm(far, 0.88 * shade)
        draw_leg(far, shade)
        draw_leg(near, 1)
        stroke([(0, -0.4, 0), (0, -0.3, 0)], 0.05, self.skin)
        for side in (far, near):
            trunk = [shoulders[side] * (0.45, 0.92, 0), hips[side] * (0.7, 0, 0) - (0, 0.045, 0)]
            stroke(np.array(trunk), 0.115 * self.girth, self.shirt)
        stroke([(0, -0.438, -0.008)], 0.152, self.hair)
        stroke([(0, -0.414, 0.012)], 0.128, self.skin)
        for side in in_front:
            stroke([(_SIDES[side] * 0.025, -0.42, 0.05)], 0.011, _INK)
            draw_arm(side, 0.88)
