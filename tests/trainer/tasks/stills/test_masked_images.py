"""Folders of images and masks, as labelling tools write them."""

import numpy as np
import pytest
from PIL import Image

from kinegrove.edge.errors import InputError
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.stills.segment.dataset import find_masked

MASK = np.array([[0, 1, 2], [2, 255, 0]], np.uint8)
NAMES = ["sky", "tall grass", "Wässer"]
ORIENTATION = 0x0112


def load_masked(paths):
    data, problems = find_masked(paths)
    refuse(problems)
    return data


def write(folder, names=NAMES):
    for name, pixels in (("images/a.jpg", np.zeros((2, 3, 3), np.uint8)), ("masks/a.png", MASK)):
        (folder / name).parent.mkdir(parents=True)
        Image.fromarray(pixels).save(folder / name)
    (folder / "classes.txt").write_text("\n".join(names), encoding="utf-8")
    return folder


def paletted(indices, palette):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(palette).tolist())
    return image


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "data")


def read_masks(data):
    return [data.masks[each.path].read(each.read().shape) for each in data.pictures]


def read_mask(folder):
    return read_masks(load_masked([folder]))[0]


@pytest.mark.parametrize(
    "saved",
    [
        *(Image.fromarray(MASK).convert(mode) for mode in ("L", "LA", "RGB", "RGBA", "P")),
        Image.fromarray(MASK.astype(np.uint16)),
        paletted(MASK, np.random.default_rng(0).integers(256, size=(256, 3))),
        paletted(MASK, np.repeat([0, 100, 200, *[255] * 253], 3)),
    ],
    ids=lambda image: image.mode,
)
def test_every_kind_of_index_png_gives_its_indices(folder, saved):
    saved.save(folder / "masks/a.png")
    assert np.array_equal(read_mask(folder), MASK)


def test_a_mask_of_one_bit_holds_0_and_1(folder):
    Image.fromarray(MASK == 2).save(folder / "masks/a.png")
    assert np.array_equal(read_mask(folder), MASK == 2)


def test_a_mask_fits_its_photo_as_that_is_shown(folder):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    Image.new("RGB", (2, 3)).save(folder / "images/a.jpg", exif=exif)
    assert np.array_equal(read_mask(folder), MASK)
    Image.fromarray(np.rot90(MASK)).save(folder / "masks/a.png", exif=exif)
    assert np.array_equal(read_mask(folder), MASK)


@pytest.mark.parametrize(
    ("saved", "kind", "message"),
    [
        (Image.new("L", (6, 4)), "PNG", "the mask is 6x4, but its image is 3x2. Use"),
        (Image.new("L", (2, 3)), "PNG", "the mask is 2x3, but its image is 3x2. They are swapped"),
        (Image.new("L", (3, 2), 3), "PNG", "holds the index 3, but classes.txt names 0 to 2.*Lines count from 0"),
        (Image.new("L", (3, 2), 128), "PNG", "holds the index 128"),
        (Image.fromarray(np.full((2, 3), 257, np.uint16)), "PNG", "holds the index 257"),
        (Image.new("RGB", (3, 2), (128, 0, 0)), "PNG", "a colour picture"),
        (paletted(MASK % 3, np.repeat([2, 0, 1], 3)), "PNG", "the classes could be the palette's indices or its greys"),
        (Image.new("L", (3, 2)), "JPEG", "a JPEG in all but name"),
        (Image.new("L", (3, 2)), "BMP", "damaged, or not a PNG"),
    ],
)
def test_a_bad_mask_is_refused_by_name(folder, saved, kind, message):
    saved.save(folder / "masks/a.png", kind)
    with pytest.raises(InputError, match=rf"masks.a\.png: {message}"):
        read_mask(folder)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsky\r\ntall grass\r\nWässer\r\n\r\n",
        " sky \rtall grass\t\rWa\u0308sser",
        'sky;;\n"tall grass";;\nWässer;;\n;;\n',
    ],
)
def test_the_classes_are_the_same_however_they_are_saved(folder, text):
    (folder / "classes.txt").write_bytes(text.encode())
    assert load_masked([folder]).classes == NAMES


@pytest.mark.parametrize(
    "names", [["0", "1", "2"], ["30 km/h", "50 km/h"], ["#1", "#2"], ["label", "bottle"], ["zone 1", "zone 2"]]
)
def test_names_stay_text(tmp_path, names):
    assert load_masked([write(tmp_path, names)]).classes == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "0 lines"),
        (b"sky\n\ngrass", "line 2: blank"),
        (b"sky\nsky", "line 2: 'sky' is named twice"),
        (b"sky\nSky", "line 2: the class 'Sky' differs only in case"),
        (b"0: sky\n1: grass", "the lines are numbered"),
        (b"1\tsky\n2\tgrass", "the lines are numbered"),
        (b"# label:color_rgb:parts:actions\nsky:0,0,0::", "line 1: .* would take an index"),
        (b"sky,0\ngrass,1", "the lines are numbered"),
        (b"sky:0,0,0::\ngrass:128,0,0::", "the lines hold colours"),
        (b"sky, grass, water", "all names are on one line"),
        (b"__ignore__\n_background_\nsky", "line 1: '__ignore__' looks like no class"),
        (b"Classes\nsky\ngrass", "line 1: 'Classes' looks like no class"),
        ("sky\ngrass".encode("utf-16"), "not UTF-8"),
    ],
)
def test_classes_whose_indices_are_in_doubt_are_refused(folder, content, message):
    (folder / "classes.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"classes\.txt[:,] {message}"):
        load_masked([folder])


def test_folders_are_joined_by_the_names_of_their_classes(folder, tmp_path):
    data = load_masked([folder, write(tmp_path / "more", ["Wässer", "brick", "sky"]), folder])
    assert data.classes == [*NAMES, "brick"]
    assert [each.tolist() for each in read_masks(data)] == [MASK.tolist(), [[2, 3, 0], [0, 255, 2]]]


def test_every_image_without_a_mask_of_its_own_is_named_at_once(folder):
    for name in ("images/a.png", "images/b.jpg", "images/c.jpg", "masks/c.jpg", "masks/spare.png", "images/._d.jpg"):
        (folder / name).touch()
    with pytest.raises(InputError) as caught:
        load_masked([folder])
    causes = "a.png: would share a mask with 'a.jpg'", "b.jpg: has no mask", "c.jpg: not a PNG"
    assert all(cause in line for cause, line in zip(causes, str(caught.value).splitlines(), strict=True))


def test_a_missing_part_is_named(folder):
    (folder / "classes.txt").unlink()
    with pytest.raises(InputError, match=r"data: no classes\.txt"):
        load_masked([folder])
