import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import MAX_SIDE
from kinegrove.firmware_runner.video.reading import read_frames
from kinegrove.trainer.data.image_files import read_image
from kinegrove.trainer.data.pictures import folder_pictures


def encoded(image, suffix=".png"):
    return cv2.imencode(suffix, image)[1].tobytes()


def png(width, height, colour_type, rows, *extra):
    header = struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def saved(bgr, kind, orientation=1, **options):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(bgr[..., ::-1].copy()).save(file, kind, exif=exif.tobytes(), quality=95, **options)
    return file.getvalue()


PHOTO = cv2.resize(np.uint8([[[0, 90, 255], [200, 0, 0]], [[0, 255, 0], [9, 9, 9]]]), (150, 101))
NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (encoded(np.full((1, 2), 7, np.uint8)), [7, 7, 7]),
        (encoded(np.full((1, 2, 3), (257, 514, 65535), np.uint16)), [1, 2, 255]),
        (encoded(np.full((1, 2, 4), (1, 2, 3, 255), np.uint8)), [1, 2, 3]),
        (png(2, 1, 3, b"\0\0\0", b"PLTE\3\2\1"), [1, 2, 3]),
    ],
    ids=["grey", "16-bit", "alpha", "palette"],
)
def test_every_pixel_format_becomes_bgr(tmp_path, content, colour):
    path = tmp_path / "Tür 手.PNG"
    path.write_bytes(content)
    image = read_image(path)
    assert image.tolist() == [[colour, colour]]
    assert image.dtype == np.uint8 and image.flags.c_contiguous


def test_exif_turn_is_applied(tmp_path):
    stored = np.zeros((16, 32), np.uint8)
    stored[:, :16] = 255
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = encoded(stored, ".jpg")
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    image = read_image(tmp_path / "a.jpg")
    assert image.shape == (32, 16, 3)
    assert image[:16].min() > 250 and image[16:].max() < 5


@pytest.mark.parametrize(
    ("name", "content", "as_video"),
    [
        ("a.heic", saved(PHOTO, "HEIF"), False),
        ("tiled.HEIC", saved(PHOTO, "HEIF", tile_size=64), False),
        ("turned-and-misnamed.jpg", saved(np.rot90(PHOTO), "HEIF", 6), False),
        ("turned.avif", saved(np.rot90(PHOTO), "AVIF", 6), True),
        ("mirrored.avif", saved(PHOTO[:, ::-1], "AVIF", 2), True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_phone_photo_is_read_as_it_is_shown(tmp_path, name, content, as_video):
    (path := tmp_path / name).write_bytes(content)
    assert [each.path for each in folder_pictures(tmp_path)] == [path]
    assert cv2.absdiff(read_image(path), PHOTO).mean() < 3
    if as_video:
        assert cv2.absdiff(next(read_frames(path)).image, PHOTO).mean() < 3
    else:
        with pytest.raises(InputError, match="kinegrove predict"):
            next(read_frames(path))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("name", ["grey.png", "colour.png", "grey.tif", "colour.tif", "grey.pgm", "colour.ppm"])
def test_a_sensors_bits_in_a_16_bit_file(tmp_path, name, bits):
    photo = PHOTO if "colour" in name else PHOTO[..., [2, 2, 2]]
    deep = np.rint(photo / 255 * (2**bits - 1)).astype(np.uint16)
    cv2.imwrite(str(path := tmp_path / name), deep if "colour" in name else deep[..., 0])
    assert np.array_equal(read_image(path), photo)
    if bits == 16:
        assert cv2.absdiff(next(read_frames(path)).image, photo).mean() < 2
    else:
        with pytest.raises(InputError, match="only the low bits"):
            next(read_frames(path))


def test_a_dark_16_bit_picture_stays_dark(tmp_path):
    dark, path = NOISE[..., 0] // 32, tmp_path / "a.png"
    noisy, with_profile = dark * np.uint16(256) + NOISE[..., 1], io.BytesIO()
    Image.fromarray(noisy).save(with_profile, "PNG", icc_profile=b"any")
    for content in (
        encoded(dark * np.uint16(257)),
        encoded(noisy >> 6),  # A capped lens.
        with_profile.getvalue(),
        b"P5 # 12 bits\n64 64\n4095\n" + (noisy >> 4).astype(">u2").tobytes(),
    ):
        path.write_bytes(content)
        assert np.array_equal(read_image(path)[..., 0], dark)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.png", None, "No such file"),
        ("empty.png", b"", "empty"),
        ("text.png", b"hello", "not an image"),
        ("cut.jpg", encoded(NOISE, ".jpg")[:2000], "damaged"),
        ("cut.bmp", encoded(NOISE, ".bmp")[:2000], "damaged"),
        ("cut.tif", encoded(NOISE, ".tif")[:2000], "damaged"),
        ("phone.HEIC", b"\0\0\0\x18ftypheic", "damaged"),
        ("cut.heic", saved(NOISE, "HEIF")[:-500], "damaged"),
        ("cut.avif", saved(NOISE, "AVIF")[:-500], "damaged"),
        ("wide.avif", saved(np.zeros((2, MAX_SIDE + 2, 3), np.uint8), "AVIF", speed=10), "longer than"),
        ("wide.heic", saved(np.zeros((64, MAX_SIDE + 2, 3), np.uint8), "HEIF"), "longer than"),
        ("clip.MP4", b"x", "a video"),
        ("wide.png", encoded(np.zeros((1, MAX_SIDE + 1), np.uint8)), "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_without_other_noise(tmp_path, capfd, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_image(tmp_path / name)
    assert not capfd.readouterr().err


def test_gigantic_size_is_refused_from_the_header(tmp_path):
    # The file has no pixels, so decoding it would call it damaged.
    (tmp_path / "a.png").write_bytes(png(20_000, 20_000, 0, b""))
    code = "import sys, pathlib, kinegrove.trainer.data.image_files as s; s.read_image(pathlib.Path(sys.argv[1]))"
    command = [sys.executable, "-c", code, tmp_path / "a.png"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[3])
    assert "a.png: a side is longer" in done.stderr.splitlines()[-1]


def test_listing_is_sorted_and_passes_over_clutter(tmp_path):
    wanted = ["a.JPG", "b/c.png", "d.webp", "g.HEIC"]
    for name in [*wanted, ".DS_Store", "._a.JPG", ".cache/e.png", "__MACOSX/f.jpg", "Thumbs.db", "d.HEIC"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert [each.path for each in folder_pictures(tmp_path)] == [tmp_path / name for name in wanted]


@pytest.mark.parametrize(("name", "cause"), [("a.MOV", "videos"), ("a.txt", "holds no image")])
def test_folder_without_images_says_why(tmp_path, name, cause):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        folder_pictures(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        folder_pictures(tmp_path / name)
