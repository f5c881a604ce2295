import io

import numpy as np
import pytest
from PIL import Image

from kinegrove.firmware_runner.sources import jpegs
from kinegrove.firmware_runner.sources.jpegs import split_jpegs
from tests.camera_frames import with_thumbnail


def photo(rng, **options):
    file = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (*rng.integers(8, 48, 2), 3), np.uint8)).save(file, "JPEG", **options)
    return file.getvalue()


def in_pieces(data, rng):
    cuts = np.cumsum(rng.integers(1, rng.choice([2, 9, 3000]), len(data)))
    return [each.tobytes() for each in np.split(np.frombuffer(data, np.uint8), cuts[cuts < len(data)])]


@pytest.mark.parametrize("seed", range(8))
def test_pictures_are_found_however_they_are_wrapped_and_cut(seed):
    rng = np.random.default_rng(seed)
    pictures = [
        photo(rng),
        photo(rng, progressive=True),
        photo(rng, restart_marker_blocks=1),
        photo(rng, comment=b"\xff\xd9\xff\xd8\xff"),
        with_thumbnail(photo(rng), photo(rng)),
        photo(rng)[:-2] + b"\xff\xff\xff\xd9",
    ]
    pictures = [pictures[index] for index in rng.permutation(len(pictures))]
    between = b"", b"\r\n--frame\r\n\r\n", b"\0\0\xff", b"\xff\xd9", b"\xff\xd8\xff\xd9", photo(rng)[:-20] + b"\n"
    data = b"".join(picture + between[rng.integers(len(between))] for picture in pictures)
    assert list(split_jpegs(in_pieces(data, rng))) == pictures


def test_a_camera_that_never_marks_the_end_is_read_from_its_second_picture():
    pictures = [photo(np.random.default_rng(seed))[:-2] for seed in range(4)]
    assert list(split_jpegs(pictures)) == pictures[1:3]


def test_an_endless_picture_and_noise_are_given_up(monkeypatch):
    monkeypatch.setattr(jpegs, "LARGEST", 70_000)
    rng = np.random.default_rng(0)
    good = photo(rng)
    assert list(split_jpegs([good[:-2], bytes(70_000), b"\xff\xd9", good])) == [good]
    noise = rng.choice(np.frombuffer(b"\xff\xff\xd8\xd9\xda\xe1\0\0\1", np.uint8), 20_000).tobytes()
    assert list(split_jpegs([noise, bytes(70_001), good]))[-1] == good
