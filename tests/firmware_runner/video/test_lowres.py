import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.runner import Enlarged
from kinegrove.firmware_runner.sources.feed import Feed
from kinegrove.firmware_runner.video import lowres
from kinegrove.firmware_runner.video.reading import read_and_report, read_frames
from tests.edge.action.films import Block, film, ground
from tests.replay import Replay
from tests.seeds import rngs
from tests.videos import write_video

MJPEG = {"codec": "mjpeg", "pix_fmt": "yuvj420p"}


def is_coarse(image):
    return np.array_equal(image[::4, ::4], image[3::4, 3::4])


def played(video, grains):
    wanted = iter(grains)
    return [each.image for each in read_and_report(str(video), grey=True, actions=False, grain=lambda: next(wanted))]


def test_jpegs_are_coarse_only_while_and_a_little_after_no_detail_is_wanted(tmp_path):
    count = 6 + lowres.PATIENCE
    video = write_video(tmp_path / "a.avi", [ground()] * count, **MJPEG)
    images, full = played(video, [1, 4, 8, 2] + [4] * count), [each.image for each in read_frames(video, grey=True)]
    assert [number for number, image in enumerate(images) if is_coarse(image)] == [1, 2, count - 2, count - 1]
    assert np.abs(images[1][::4, ::4] - full[1].reshape(30, 4, 40, 4).mean(axis=(1, 3))).mean() < 1.5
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
    assert [each.shape for each in images] == [(160, 120)] * 3 and is_coarse(images[-1])


@given(rngs)
def test_enlarging_repeats_each_pixel(rng):
    grey = rng.integers(0, 256, rng.integers(1, 70, 2), np.uint8)
    assert np.array_equal(lowres.enlarged(grey), grey.repeat(4, axis=0).repeat(4, axis=1))


@pytest.mark.parametrize("kind", [np.ndarray, Enlarged])
@pytest.mark.parametrize(
    ("size", "height", "grain"), [((720, 1280), 300, 4), ((720, 1280), 70, 1), ((480, 640), 300, 1)]
)
def test_actions_ask_for_detail_for_a_small_actor_and_in_a_small_frame(bundle, size, height, grain, kind):
    pipeline = Pipeline(Bundle.load(bundle))
    for number, image in enumerate(film([Block(300, 240, height)], 25, size)):
        pipeline.push(image.view(kind), number / 25)
    assert pipeline.grain == grain
