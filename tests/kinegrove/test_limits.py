"""Input past a limit is refused by a process that has too little memory to take it in."""

import json
import struct
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinegrove.edge.bundle.container import BUNDLE, signature
from kinegrove.edge.pipeline import MAX_SIDE
from kinegrove.firmware_runner.video.reading import read_frames
from kinegrove.trainer.data.image_files import read_image
from kinegrove.trainer.data.manifest import read_manifest
from tests.landscapes import write_masks
from tests.videos import write_video

SPARE = 120 << 20  # Bytes, beyond what the loaded libraries take.
HUGE = 12_000  # Pixels a side: past the limit and the cap, but within what FFmpeg and OpenCV would allow.

# One process runs every command, as starting it takes longer than they do. OpenCV loads first, as in a user's script.
CAPPED = """
import contextlib, io, json, resource, sys
import cv2
import kinegrove._cli
from kinegrove.trainer.tasks.trainer import TASKS, trainer_of
for task in TASKS:
    trainer_of(task)
kinegrove._cli.main(["run", "small.h264", "-o", "results.jsonl"])
cap = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize() + int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
outcomes = {}
for command in sys.argv[2:]:
    with contextlib.redirect_stderr(io.StringIO()) as error:
        outcomes[command] = kinegrove._cli.main(command.split()), error.getvalue()
print(json.dumps(outcomes))
"""

TRAIN = "--jobs 1 -o run"
REFUSALS = {
    "run huge.png": "over 8192 pixels a side",
    "run huge.y4m": "frames of 12000x12000 are too large",
    "run grows.h264": "are too large",
    "run small.h264 --config big.toml": "over 100,000 characters",
    "inspect big.kgb": "over 128 MB",
    f"train image photos.csv {TRAIN}": "huge.png: a side is longer than 8192",
    f"train image photos.csv big.csv {TRAIN}": "larger than 256 MB",
    f"train image classes.csv {TRAIN}": "256 classes",
    f"train action rows.csv {TRAIN}": "more than 1,000,000 rows",
    f"train action wide.csv {TRAIN}": "line 2: longer than 1,000,000 characters",
    f"train action kth {TRAIN}": "larger than 10 MB",
    f"train segment masked {TRAIN}": "masks/0.png: a side is longer than 8192",
    f"train segment listed {TRAIN}": "classes.txt: larger than 1 MB",
    f"train detector classes.json {TRAIN}": "101 categories",
    f"train detector big.json {TRAIN}": "larger than 1,500 MB",
    f"train pose many.json {TRAIN}": "more than 5,000,000 annotations",
}


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def huge_png():
    """Black, with one bit a pixel: 18 KB."""
    header, rows = struct.pack(">IIBBBBB", HUGE, HUGE, 1, 0, 0, 0, 0), zlib.compress(bytes(HUGE * (HUGE // 8 + 1)))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    )


def write_inputs(folder):
    (folder / "huge.png").write_bytes(huge_png())
    (folder / "huge.y4m").write_text(f"YUV4MPEG2 W{HUGE} H{HUGE} F25:1 C444\nFRAME\n")
    small = write_video(folder / "small.h264", np.zeros((150, 32, 32), np.uint8))
    wide = write_video(folder / "wide.h264", np.zeros((1, 16, HUGE), np.uint8))
    (folder / "grows.h264").write_bytes(small.read_bytes() + wide.read_bytes())
    sparse(folder / "big.toml", 10**9)
    sparse(folder / "big.kgb", (128 << 20) + 1, signature(BUNDLE))
    sparse(folder / "big.csv", 256 * 10**6 + 1)
    sparse(folder / "big.json", 1500 * 10**6 + 1)
    (folder / "photos.csv").write_text("path,label\nhuge.png,a")
    (folder / "classes.csv").write_text("path,label\n" + "".join(f"huge.png,c{n}\n" for n in range(256)))
    (folder / "rows.csv").write_text("path,label\n" + "small.h264,a\n" * 1_000_001)
    (folder / "wide.csv").write_text("path,label\nsmall.h264,a" + "," * 12_000_000)
    (folder / "kth").mkdir()
    (folder / "kth/person01_boxing_d1.avi").touch()
    sparse(folder / "kth/00sequences.txt", 10**9)
    (write_masks(folder / "masked", count=1) / "masks/0.png").write_bytes(huge_png())
    sparse(write_masks(folder / "listed", count=1) / "classes.txt", 10**9)
    content = {
        "images": [{"id": 1, "file_name": "huge.png"}],
        "categories": [{"id": n, "name": f"c{n}"} for n in range(101)],
        "annotations": [{"image_id": 1, "category_id": n, "bbox": [0, 0, 9, 9]} for n in range(101)],
    }
    (folder / "classes.json").write_text(json.dumps(content))
    (folder / "many.json").write_bytes(b'{"annotations":[' + b'{"image_id":1},' * 5_000_000 + b'{"image_id":1}]}')


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_inputs(folder)
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n{CAPPED}"
    done = subprocess.run(
        [sys.executable, "-c", code, str(SPARE), *REFUSALS], cwd=folder, capture_output=True, text=True
    )
    (folder / "many.json").unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("command", REFUSALS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(outcomes, command):
    code, error = outcomes[command]
    assert (code, REFUSALS[command] in error) == (2, True), error


def test_a_list_past_a_limit_is_refused_before_any_photo_is_read(outcomes):
    assert "huge.png" not in outcomes[f"train image photos.csv big.csv {TRAIN}"][1]


def test_the_largest_picture_is_read(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((MAX_SIDE, MAX_SIDE), np.uint8))
    assert read_image(tmp_path / "a.jpg").shape == (MAX_SIDE, MAX_SIDE, 3)
    assert [frame.image.shape for frame in read_frames(tmp_path / "a.jpg", grey=True)] == [(MAX_SIDE, MAX_SIDE)]


def test_a_spreadsheets_empty_columns_are_not_kept(tmp_path):
    path, padding = tmp_path / "a.csv", "," * 4000
    path.write_text(f"path,label{padding}\n" + f"a,b{padding}\n" * 200)
    tracemalloc.start()
    try:
        assert len(read_manifest(path, ("path", "label"), (), []).rows) == 200
        assert tracemalloc.get_traced_memory()[1] < 5 * path.stat().st_size
    finally:
        tracemalloc.stop()
