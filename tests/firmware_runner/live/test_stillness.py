import numpy as np
import pytest

from kinegrove.firmware_runner.live.stillness import ChangeDetector
from tests.scenes import wall

ROOM = wall().repeat(3, 0).repeat(3, 1).astype(float)


def last_change(images, noise=0):
    detector, rng = ChangeDetector(), np.random.default_rng(0)
    for number, image in enumerate(images):
        detector.look((image + rng.normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8), number / 6)
    return round(6 * detector.changed_at)


@pytest.mark.parametrize("noise", [0, 3, 8, 15])
def test_noise_and_daylight_are_no_change_but_a_thin_arm_is(noise):
    dawn = [ROOM * (0.7 + number / 1000) for number in range(40)]
    assert last_change(dawn, noise) == 0
    dawn[-1][100:150, 200:210] -= 45
    assert last_change(dawn, noise) == 39


def test_the_arm_of_someone_far_away_is_a_change():
    yard = [ROOM.repeat(3, 0).repeat(3, 1) for _ in range(3)]
    yard[-1][500:522, 700:704] -= 45
    assert last_change(yard) == 2


def test_a_change_that_fills_the_picture_is_not_taken_for_noise():
    assert last_change([ROOM, ROOM, np.roll(ROOM, 24, 1)]) == 2


def test_movement_too_slow_for_two_looks_adds_up():
    slope = np.tile(np.arange(480) % 120 * 2.0, (360, 1))
    assert last_change([slope + 2 * number * (np.arange(480) < 100) for number in range(6)]) == 4


def test_a_new_size_is_a_change():
    assert last_change([ROOM, ROOM, ROOM[:, :200], ROOM[:, :200]]) == 2
