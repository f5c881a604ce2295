from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings

from kinegrove.edge.pose.body import HEAD_TOP, HIPS, NECK, box_round
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.tasks.detect.scenes import Augmented, augment
from kinegrove.trainer.tasks.pose.people import find_people
from kinegrove.trainer.tasks.pose.upper_bodies import EMPTY_VIEWS, GIRTH, Crop, make_scenes
from tests.pose_labels import STANDING, make_picture
from tests.seeds import rngs

UPRIGHT, UPSIDE_DOWN = 200 + 60 * STANDING, 300 - 60 * STANDING


def empty_photos(count):
    return [Picture.unlabelled(Path(f"empty{number}.png"), number) for number in range(count)]


def random_people(rng):
    """In three pictures. Some are tiny, some are upside down, and some lack a head or hips."""
    pictures = [make_picture([UPRIGHT], Path("0.png"))]
    for name in ("1.png", "2.png"):
        group = [rng.uniform(50, 400, 2) + rng.choice([8, 30, 60, 120, -60]) * STANDING for _ in range(3)]
        for joints in group:
            joints[(HEAD_TOP, HIPS, [], [])[rng.integers(4)]] = np.nan
        pictures.append(make_picture(group, Path(name)))
    return find_people(pictures)


def on_a_body(points, people):
    """Whether each point lies beside the labelled line from someone's hips to their neck, and on to the head's top."""
    near = np.zeros(len(points), bool)
    for each in people:
        for end in (each.joints[NECK], each.joints[HEAD_TOP], each.joints[HIPS].mean(axis=0)):
            line = np.linspace(each.joints[NECK], end, 33)
            near |= (abs(points[:, None] - line).max(axis=2) <= GIRTH * each.width + 1e-6).any(axis=1)
    return near


@settings(max_examples=15)
@given(rngs)
def test_in_an_upright_picture_of_people_every_negative_lies_on_a_labelled_body(rng):
    people, negatives = random_people(rng), 0
    for scene in make_scenes(people, empty_photos(rng.choice([0, 1, 5])), rng):
        crop = scene.picture
        shown = [each for each in people if each.picture.path == crop.path]
        if shown and not crop.inverted:
            middles, halves = rng.uniform(0, 500, (1500, 2)), rng.uniform(5, 60, (1500, 1))
            boxes = (np.hstack([middles - halves, middles + halves]) - np.tile(crop.window[:2], 2)) * crop.zoom
            overlap, _ = Augmented(None, scene.objects, None, scene.ignored, scene.known, 0, scene.core).match(boxes)
            negative = (overlap >= 0) & (overlap < 0.5)
            assert on_a_body(middles[negative], shown).all()
            negatives += negative.sum()
    assert negatives


@pytest.mark.parametrize("seed", range(4))
def test_someone_unlabelled_is_no_negative_when_the_scene_is_shown(seed, tmp_path):
    """The labelled person's chest is blue, and the neck of the unlabelled one is red."""
    rng, image = np.random.default_rng(seed), np.zeros((480, 640, 3), np.uint8)
    image[235:245, 195:205, 0] = image[195:205, 255:265, 2] = 255
    cv2.imwrite(str(tmp_path / "two.png"), image)
    scene = make_scenes(find_people([make_picture([UPRIGHT], tmp_path / "two.png")]), [], rng)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kinegrove.trainer.tasks.detect.scenes.recolour", lambda image, _: image)
        patch.setattr("kinegrove.trainer.tasks.pose.upper_bodies.degrade", lambda image, _: image)
        augmented = augment(scene, 12, True, rng)
    size, width = augmented.pyramid.size, augmented.objects[0, 2] - augmented.objects[0, 0]
    spots = [np.unravel_index(plane[: np.prod(size)].argmax(), size)[::-1] for plane in augmented.pyramid.planes[1:]]
    chest, stranger = augmented.match(np.array([box_round(np.array(spot), width) for spot in spots]))[0]
    assert 0 <= chest < 0.5
    assert stranger == -1


@given(rngs)
def test_a_scene_seeks_one_learnable_person_at_their_place(rng):
    people = random_people(rng)
    for scene in (each for each in make_scenes(people, [], rng) if each.known is not None):
        [box] = scene.objects[scene.sought] / scene.picture.zoom + np.tile(scene.picture.window[:2], 2)
        [person] = [each for each in people if np.allclose(each.box, box)]
        assert person.learnable
        assert person.picture.path == scene.picture.path


@pytest.mark.parametrize("count", [0, 3])
def test_pictures_of_people_are_backgrounds_only_upside_down(count):
    pictures = make_picture([UPRIGHT], Path("upright.png")), make_picture([UPRIGHT, UPSIDE_DOWN], Path("acrobat.png"))
    empty = empty_photos(count)
    scenes = make_scenes(find_people(pictures), empty, np.random.default_rng(0))
    backgrounds = [scene.picture for scene in scenes if scene.known is None]
    expected = [each.path for each in empty] * EMPTY_VIEWS + [Path("upright.png")]
    assert sorted(each.path for each in backgrounds) == sorted(expected)
    assert all(each.inverted for each in backgrounds if each.path == Path("upright.png"))


def test_a_crop_is_cropped_shrunk_and_turned(tmp_path, monkeypatch):
    monkeypatch.setattr("kinegrove.trainer.tasks.pose.upper_bodies.degrade", lambda image, _: image)
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (20, 30, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), image.repeat(2, 0).repeat(2, 1))
    picture = Picture.unlabelled(tmp_path / "a.png", 0)
    assert np.array_equal(Crop.of(picture, 0.5, rng, (10, 4, 99, 24)).read(), image[2:12, 5:])
    assert np.array_equal(Crop.of(picture, 0.5, rng, inverted=True).read(), image[::-1])


def test_a_crop_is_worn_alike_each_time_and_its_content_stays_in_place(tmp_path):
    rng, image = np.random.default_rng(0), np.full((41, 63, 3), 60, np.uint8)
    image[10:20, 40:50] = 200
    cv2.imwrite(str(tmp_path / "a.png"), image)
    crops = [Crop.of(Picture.unlabelled(tmp_path / "a.png", 0), 1, rng) for _ in range(40)]
    for crop in crops:
        grey = crop.read()[..., 0].astype(int)
        assert np.array_equal(grey, crop.read()[..., 0])
        square = abs(grey - grey[0, 0]) > np.ptp(grey) / 2
        assert np.argwhere(square).mean(axis=0) == pytest.approx((14.5, 44.5), abs=1)
    assert 10 < sum(np.array_equal(each.read(), image) for each in crops) < 30
