"""Files of a released format keep their results, and no other file gets past the loader."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from kinegrove import InputError, Pipeline
from kinegrove.edge.bundle.container import BUNDLE, MAX_BYTES, signature, unpack_container
from tests.damage import content_of, sealed

ROOT = Path(__file__).parents[3]
FROZEN = ROOT / "tests/fixtures/format-1"
SOUND = FROZEN / "default.kgb"


def with_task(task):
    content = content_of(SOUND)
    content["tasks"][task] = {}
    return sealed(content)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda sound: b"", "cut short at 0 bytes"),
        (lambda sound: sound[:1000], "cut short at 1000 bytes"),
        (lambda sound: sound[:-9] + bytes([sound[-9] ^ 1]) + sound[-8:], "checksum"),
        (lambda sound: sound + b"\n", "checksum"),
        (lambda sound: b"\x89PNG\r\n" + sound, "not a kinegrove bundle"),
        (lambda sound: (FROZEN / "default/checkpoint.msgpack").read_bytes(), "not a kinegrove bundle"),
        (lambda sound: sealed(b"anything", version=3), "version 3, which is newer than the 2"),
        (lambda sound: with_task("juggling"), "task 'juggling', which this release lacks"),
        (lambda sound: sealed({"provenance": {}, "tasks": {}}), "no task"),
        (lambda sound: sealed(b"\x91" * 5000), "malformed"),
        (lambda sound: sealed([[[]] * 4096] * 300), "over 1048576 values"),
    ],
)
@pytest.mark.parametrize("command", [["inspect"], ["run", "clip.mp4", "--model"]])
def test_a_bad_file_gets_exit_2_and_its_cause(cli, tmp_path, command, make, cause):
    (tmp_path / "bad.kgb").write_bytes(make(SOUND.read_bytes()))
    code, out, error = cli(*command, tmp_path / "bad.kgb")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert "bad.kgb" in error
    assert cause in error


def test_every_cut_and_every_changed_bit_of_the_header_is_refused():
    sound = SOUND.read_bytes()
    cuts = [sound[:size] for size in range(0, len(sound), 7)]
    flips = [sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1 :] for at in range(80) for bit in range(8)]
    for packed in cuts + flips:
        with pytest.raises(InputError):
            unpack_container(packed, BUNDLE, "file")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.kgb").open("wb") as file:
        file.write(signature(BUNDLE))
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 128 MB"):
        Pipeline(tmp_path / "huge.kgb")


def test_damage_under_a_valid_checksum_never_reaches_a_kernel(tmp_path):
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    bundles = sorted(FROZEN.glob("*.kgb"))
    command = [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.damage", *bundles]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    refused, ran = map(int, done.stdout.split())
    assert refused > 1000
    assert ran > 300
