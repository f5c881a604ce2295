from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.trainer.data.near_copies import (
    NEAR_PICTURE,
    SAME_MOVEMENT,
    Reach,
    distances,
    find_learned,
    join_near_copies,
    training_set,
)
from kinegrove.trainer.data.perceptual_hash import (
    Fingerprint,
    MotionHasher,
    as_hashes,
    original_hash,
    picture_hash,
)
from tests.rooms import room
from tests.scenes import scene


def of_picture(image):
    return Fingerprint.of(picture_hash(np.ascontiguousarray(image)).perceptual)


def of_clip(images, rate=25):
    hasher = MotionHasher()
    for number, image in enumerate(images):
        hasher.push(np.ascontiguousarray(image), number / rate)
    return hasher.fingerprint()


def copies(original, others, reach):
    return find_learned(TrainingSet(**training_set([original])), others, reach).tolist()


def jpeg(image, scale):
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_UNCHANGED)


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_groups_are_the_components_of_the_graph_of_near_hashes(seed, count):
    rng = np.random.default_rng(seed)
    bits = (rng.random((4, 128)) < 0.5)[rng.integers(4, size=count)] ^ (rng.random((count, 128)) < 0.08)
    bits[rng.random(count) < 0.3, 64:] ^= True
    groups, reach = rng.integers(2 * count, size=count), int(rng.choice([12, 18]))
    even, odd = (bits[:, None] != bits).reshape(count, count, 2, 64).sum(axis=3).T
    linked = (even + np.minimum(odd, 64 - odd) <= reach) | (groups == groups[:, None])
    hashes = np.packbits(bits, axis=1).view(np.uint64)[:, None]
    assert np.array_equal(distances(hashes, hashes[:, 0]), even + np.minimum(odd, 64 - odd))
    components = connected_components(linked)[1].tolist()
    joined = join_near_copies([Fingerprint(each, each) for each in hashes], list(map(str, groups)), Reach(reach))
    assert joined == [str(groups[components.index(each)]) for each in components]


def test_a_picture_is_known_however_it_is_saved_and_others_are_not():
    image = room(0)
    same = image, image[:, ::-1], jpeg(image, 0.6), image // 4 * 3
    near, others = [image[3:, 4:]], [room(seed) for seed in range(1, 40)]
    found = list(map(of_picture, [*same, *near, *others]))
    assert copies(of_picture(image), found, NEAR_PICTURE) == [True] * 5 + [False] * 39


def test_roboflow_s_copies_are_known_by_name():
    names = "door_jpg.rf.0b1e.jpg", "door_jpg.rf.9f2c.jpg", "gate_jpg.rf.9f2c.jpg", "door.jpg"
    first, *others = (original_hash(Path(name)) for name in names)
    assert [each == first for each in others] == [True, False, False]


def test_hashes_never_change_since_bundles_store_them():
    y, x = np.indices((48, 64))
    image = np.dstack([(x * x + 5 * y * y + x * y) // 16 % 256] * 3).astype(np.uint8)
    assert copies(of_picture(image), [Fingerprint.of(bytes.fromhex("212e079693ee409547556b3e5ddb69a8"))], Reach(2)) == [
        True
    ]
    moving = of_clip([np.roll(image[..., 0], number * number // 9, 1) for number in range(20)])
    assert copies(
        Fingerprint(*[as_hashes(bytes.fromhex("d4089eeb1da7798605cff891a461238d"))] * 2), [moving], Reach(2)
    ) == [True]


@pytest.mark.parametrize("move", ["sweep", "slant"])
def test_a_clip_is_known_by_its_movement_and_not_by_its_background(move):
    clip = scene(move, 75)
    same = [clip, clip[20:], [each[:, ::-1] for each in clip], [jpeg(each, 0.8) for each in clip]]
    others = [scene("bounce", 75), scene("still", 75), scene(move, 75, seed=1)]
    assert copies(of_clip(clip), list(map(of_clip, same + others)), SAME_MOVEMENT) == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    ("changed", "found"), [([6, 64, 64, 64], True), ([13, 13, 13, 64], True), ([7, 7, 14, 64], False), ([7], False)]
)
def test_one_like_movement_does_not_make_a_copy(changed, found):
    bits = np.random.default_rng(0).random((len(changed), 128)) < 0.5
    original, other = (
        np.packbits(each, axis=1).view(np.uint64) for each in (bits, bits ^ (np.arange(128) < np.c_[changed]))
    )
    assert copies(Fingerprint(original, original), [Fingerprint(other, other)], SAME_MOVEMENT) == [found]


def test_a_still_clip_is_not_found_in_one_that_starts_alike():
    still = of_clip(scene("still", 30))
    assert copies(still, [still, of_clip(scene("still", 30) + scene("sweep", 30))], SAME_MOVEMENT) == [True, False]
