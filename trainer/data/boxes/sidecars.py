"""Reads a set of label files that each name their image and classes, as Pascal VOC's and labelme's do."""

from collections.abc import Callable, Sequence
from pathlib import Path

from kinegrove.trainer.data.boxes.entries import Entry, Listing, Reading, check_count, check_in_pixels, numbered
from kinegrove.trainer.data.boxes.files import IMAGE_FOLDERS, LABEL_FOLDERS, Photos, children, twins
from kinegrove.trainer.data.image_files import find_images
from kinegrove.trainer.data.paths import absolute
from kinegrove.trainer.problems import gathering

# Gives None for a file of another kind. Its messages name the file.
ReadOne = Callable[[Path, Photos, Reading], Entry | None]


def _images(folder: Path, reading: Reading) -> list[Path]:
    if reading.images:
        return find_images(reading.images, reading.problems)
    # Pascal VOC keeps masks of the same names in folders beside this one.
    own = children(folder)[0].get("jpegimages", folder)
    return [image for each in (own, *twins(folder, LABEL_FOLDERS, IMAGE_FOLDERS)) for image in find_images(each, [])]


def read_sidecars(read: ReadOne, folder: Path, files: Sequence[Path], reading: Reading, whole: bool = True) -> Listing:
    """`files` are labels of the images in or beside `folder`, and all that there are, if `whole`."""
    check_count(folder, "images", len(files))
    images, known = _images(folder, reading), len(reading.problems)
    photos, objects = Photos(images), 0
    owners: dict[Path, Path] = {}
    entries = []
    for file in files:
        with gathering(reading.problems):
            if entry := read(file, photos, reading):
                check_count(folder, "annotations", objects := objects + len(entry.objects))
                if (first := owners.setdefault(absolute(entry.picture.path), file)) != file:
                    reading.problems.append(f"{file}: labels {entry.picture.path}, as {first} does. Remove one.")
                entries.append(entry)
    left = [image for image in images if absolute(image) not in owners]
    if left and whole and len(reading.problems) == known:
        reading.say(f"Warning: {len(left):,} image(s) have no label file, and are left out, first {left[0]}.")
    check_in_pixels(folder, entries, reading.problems)
    categories = sorted({each.category for entry in entries for each in entry.objects})
    check_count(folder, "categories", len(categories))
    return Listing(categories, numbered(entries))
