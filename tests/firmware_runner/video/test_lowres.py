import cv2
import numpy as np
import pytest

from kinegrove._install import STARTER
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.imaging.coarse import Coarse, at_full_size, frame_shape
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.region import Region
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.live.stillness import ChangeDetector
from kinegrove.firmware_runner.overlay.snapshot import marked_jpeg
from kinegrove.firmware_runner.sinks.pictures import Pictures
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.video import lowres
from kinegrove.firmware_runner.video.reading import Frame, read_and_report, read_frames
from tests.edge.action.films import Block, film, ground
from tests.replay import Replay
from tests.videos import write_video

MJPEG = {"codec": "mjpeg", "pix_fmt": "yuvj420p"}


def is_coarse(image):
    return isinstance(image, Coarse)


def played(video, grains):
    wanted = iter(grains)
    return [each.image for each in read_and_report(str(video), grey=True, actions=False, grain=lambda: next(wanted))]


def test_jpegs_are_coarse_only_while_and_a_little_after_no_detail_is_wanted(tmp_path):
    count = 6 + lowres.PATIENCE
    video = write_video(tmp_path / "a.avi", [ground()] * count, **MJPEG)
    images, full = played(video, [1, 4, 8, 2] + [4] * count), [each.image for each in read_frames(video, grey=True)]
    assert [number for number, image in enumerate(images) if is_coarse(image)] == [1, 2, count - 2, count - 1]
    assert np.abs(images[1] - full[1].reshape(30, 4, 40, 4).mean(axis=(1, 3))).mean() < 1.5
    assert np.array_equal(images[3], full[3])


@pytest.mark.parametrize(("size", "how"), [((122, 160), MJPEG), ((120, 160), {})])
def test_other_sizes_and_codecs_keep_their_detail(tmp_path, size, how):
    video = write_video(tmp_path / "a.mkv", [ground(size)] * 3, **how)
    assert np.array_equal(played(video, [4] * 3), [each.image for each in read_frames(video, grey=True)])


def test_a_coarse_live_frame_still_has_a_sharp_picture_in_colour(tmp_path):
    source = Feed(Replay(video := write_video(tmp_path / "a.avi", [ground()] * 3, **MJPEG)), True, 60)
    source.open()
    source.grain = 4
    frame = [source.take(5), source.take(5)][-1]
    assert is_coarse(frame.image)
    assert np.array_equal(source.in_colour(), list(read_frames(video))[1].image)
    source.close()


def test_a_turned_stream_stays_upright_if_no_detail_is_wanted_from_its_start(tmp_path):
    turned = lambda _, stream: stream.set_display_rotation(90)  # noqa: E731
    images = played(write_video(tmp_path / "a.mov", [ground()] * 3, prepare=turned, **MJPEG), [4] * 3)
    assert list(map(frame_shape, images)) == [(160, 120)] * 3 and is_coarse(images[-1])


def seen(images, coarse_from):
    """With the right side ignored. From that frame on, each is as coarse as is allowed."""
    pipeline, results = Pipeline(Bundle.load(STARTER), ["action"]), []
    height, width = images[0].shape
    region = Region(Layout(ignore=(((0.7 * width, 0), (width, 0), (width, height), (0.7 * width, height)),)))
    for number, image in enumerate(images):
        if number >= coarse_from and pipeline.grain == 4:
            image = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).view(Coarse)
        results += region.restore(pipeline.push(region.crop(image), number / 25))
    return pipeline.grain, results[-1].actors


def test_boxes_and_ignored_parts_stay_in_the_frames_pixels():
    images = film([Block(300, 240, 300), Block(1000, 240, 300, pace=1)], 25, (720, 1280))
    (_, (fine,)), (grain, (coarse,)) = seen(images, 99), seen(images, 0)
    assert grain == 4 and coarse.xyxy == pytest.approx(fine.xyxy, abs=8)


@pytest.mark.parametrize("coarse_from", [0, 99])
@pytest.mark.parametrize(
    ("size", "height", "grain"), [((720, 1280), 300, 4), ((720, 1280), 70, 1), ((480, 640), 300, 1)]
)
def test_actions_ask_for_detail_for_a_small_actor_and_in_a_small_frame(size, height, grain, coarse_from):
    assert seen(film([Block(300, 240, height)], 25, size), coarse_from)[0] == grain


def test_a_coarse_frame_is_no_change_and_gives_a_picture_at_full_size():
    image = np.kron(ground((180, 320)), np.ones((4, 4), np.uint8))
    coarse, change, pictures = image[::4, ::4].view(Coarse), ChangeDetector(), Pictures()
    change.look(image, 0.0)
    assert not change.differs(coarse) and change.differs(255 - coarse)
    pictures.see(Frame(coarse, 0.0))
    assert pictures.of((8, 8, 99, 99)).jpeg() == marked_jpeg(image, (8.0, 8.0, 99.0, 99.0))


def test_no_ignored_pixel_shows_in_a_coarse_frame():
    region = Region(Layout(ignore=(((7, 7), (17, 7), (17, 17), (7, 17)),)))
    hidden = region.crop(np.zeros((32, 48), np.uint8)) > 0
    coarse = region.crop(np.zeros((8, 12), np.uint8).view(Coarse))
    assert hidden.sum() == 100 and (at_full_size(coarse)[hidden] > 0).all() and np.count_nonzero(coarse) == 16
