import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove.firmware_runner.video.conversion import grey_of_bgr, grey_of_yuv, stretch_luma
from kinegrove.firmware_runner.video.reading import read_frames
from tests.videos import write_video

BT601 = [0.114, 0.587, 0.299]


def colours(height=48, width=64):
    """A smooth picture that no turn or flip leaves alike."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return np.dstack([30 + 190 * x, 30 + 190 * y, 220 - 190 * x * y]).astype(np.uint8)


def assert_reads_as(path, expected, tolerance=3):
    bgr, grey = (next(read_frames(path, grey=grey)).image for grey in (False, True))
    for image in (bgr, grey):
        assert image.dtype == np.uint8 and image.flags.c_contiguous and image.flags.writeable
    assert bgr.shape == expected.shape
    assert np.abs(bgr.astype(int) - expected).mean() < tolerance
    assert np.abs(grey - bgr @ BT601).max() < 4


@pytest.mark.parametrize("size", [(48, 64), (45, 62), (45, 63)])
@pytest.mark.parametrize(
    ("codec", "pix_fmt", "options"),
    [
        ("ffv1", "yuv420p", {}),
        ("ffv1", "yuv420p", {"color_range": "pc"}),
        ("ffv1", "yuv420p", {"colorspace": "bt709"}),
        ("ffv1", "yuv422p", {"colorspace": "bt709", "color_range": "pc"}),
        ("ffv1", "yuv444p", {}),
        ("ffv1", "yuv420p10le", {}),
        ("ffv1", "bgra", {}),
        ("mjpeg", "yuvj422p", {}),
    ],
)
def test_pixel_formats(tmp_path, codec, pix_fmt, options, size):
    def tag(_, stream):
        stream.codec_context.color_range = 2 if "color_range" in options or codec == "mjpeg" else 0
        stream.codec_context.colorspace = 1 if "colorspace" in options else 2

    image = colours(*size)
    assert_reads_as(write_video(tmp_path / "a.mkv", [image], codec=codec, pix_fmt=pix_fmt, prepare=tag), image)


def test_grey_video_keeps_its_values(tmp_path):
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    path = write_video(tmp_path / "a.mkv", [ramp], codec="ffv1", pix_fmt="gray")
    assert np.array_equal(next(read_frames(path, grey=True)).image, ramp)


def test_palette(tmp_path):
    palette = np.random.default_rng(0).integers(0, 256, (256, 4), np.uint8)  # Alpha, red, green, blue.
    indices = np.arange(256, dtype=np.uint8).reshape(16, 16)
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("png", width=16, height=16, pix_fmt="pal8")
        container.mux(stream.encode(av.VideoFrame.from_ndarray((indices, palette), "pal8")) + stream.encode())
    assert_reads_as(tmp_path / "a.mov", palette[indices][..., :0:-1], tolerance=0.01)


def test_rows_stored_bottom_first(tmp_path):
    path = write_video(tmp_path / "a.avi", [colours()[::-1].copy()], codec="rawvideo", pix_fmt="bgr24")
    top_first, bottom_first = (struct.pack("<Iii", 40, 64, height) for height in (-48, 48))
    path.write_bytes(path.read_bytes().replace(top_first, bottom_first))
    assert_reads_as(path, colours(), tolerance=0.01)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_display_matrix(tmp_path, turns, mirrored):
    def turn(_, stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    shown = np.rot90(colours(), turns)
    path = write_video(tmp_path / "a.mp4", [colours()], prepare=turn)
    assert_reads_as(path, shown[:, ::-1] if mirrored else shown)


def test_pixels_are_made_square_before_turning(tmp_path):
    def squeeze(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    path = write_video(tmp_path / "a.mp4", [colours(48, 32)], prepare=squeeze)
    assert_reads_as(path, np.rot90(colours()))


@pytest.mark.parametrize("grey", [False, True])
def test_interlaced_video_has_no_combs(tmp_path, grey):
    image = np.full((64, 64), 40, np.uint8)
    image[::2, :16] = image[1::2, 32:48] = 200
    path = write_video(tmp_path / "a.mkv", [image] * 3, options={"x264-params": "tff=1"})
    shown = next(read_frames(path, grey=grey)).image
    assert shown[:, :16].mean() == pytest.approx(200, abs=3)
    assert shown[:, 16:].mean() == pytest.approx(40, abs=3)


def test_the_caller_may_keep_and_change_images(tmp_path):
    path = write_video(tmp_path / "a.mov", [colours()] * 3, codec="qtrle", pix_fmt="rgb24")
    for frame in read_frames(path):
        assert np.array_equal(frame.image, colours())
        frame.image[:] = 0


@pytest.mark.parametrize("factors", [(4769, 474, 914, -251920), (4096, 416, 803, -153984), (6111, 1023, 1055, -1)])
@given(st.integers(1, 9), st.integers(1, 40), st.integers(0, 1), st.integers(0, 999))
def test_grey_of_yuv_agrees_with_its_equation(factors, height, half_width, shift, seed):
    luma, cb, cr = np.random.default_rng(seed).integers(0, 256, (3, height, 96), np.uint8)
    out = np.empty((height, 2 * half_width), np.uint8)
    grey_of_yuv(luma, cb, cr, shift, *factors, out)
    y, x = np.indices(out.shape)
    planes = np.dstack([luma[y, x], cb[y >> shift, x // 2], cr[y >> shift, x // 2]])
    assert np.array_equal(out, np.clip((planes @ factors[:3] + factors[3]) // 4096, 0, 255))


@given(st.integers(1, 9), st.integers(1, 80), st.integers(0, 999))
def test_grey_of_bgr_is_bt601(height, width, seed):
    bgr = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    out = np.empty((height, width), np.uint8)
    grey_of_bgr(bgr.reshape(height, -1), out)
    assert np.abs(out - bgr @ BT601).max() < 0.52


@pytest.mark.parametrize("width", [2, 30, 256])
def test_luma_alone_is_stretched_exactly_as_with_colour(width):
    luma, no_colour = np.tile(np.arange(256, dtype=np.uint8), (256, 1)), np.zeros((256, 128), np.uint8)
    luma, (fast, full) = np.ascontiguousarray(luma + luma.T), np.zeros((2, 256, width), np.uint8)
    stretch_luma(luma, fast)
    grey_of_yuv(luma, no_colour, no_colour, 0, 4769, 0, 0, 2048 - 16 * 4769, full)
    assert np.array_equal(fast, full)
