"""Files of a released format keep their results, and no other file gets past the loader."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kinegrove import InputError, Pipeline
from kinegrove._install import STARTER
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.bundle.container import BUNDLE, MAX_BYTES, signature, unpack_container
from kinegrove.trainer.tasks.action.recipe import DEFAULT
from tests.damage import content_of, sealed
from tests.extremes import RANGES, action_section, bundle_of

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


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": 0}, "room for an actor"),
        ({"columns": 127}, "even number of `columns`"),
        ({"arc": 7}, "an `arc` of 6 or 9"),
        ({"rows": 96, "actor_size": 96}, "room for an actor"),
        ({"actor_size": 15}, "room for an actor"),
        ({"band_depth": 6}, "`band_depth`, an integer from 0 to 5"),
        ({"band_depth": 0}, "`familiarity` without bands"),
        ({"rows": 480, "columns": 960, "history": 64}, "over 24 MB for each actor"),
        ({"snippet": 240, "points": 256, "pair_points": 16, "pair_depth": 4}, "over 24 MB for each actor"),
    ],
)
def test_action_settings_that_do_not_go_together_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        bundle_of(action_section(replace(DEFAULT.features, **settings), 64, np.random.default_rng(0)))


def test_the_largest_action_model_that_training_makes_is_accepted():
    bundle_of(action_section(replace(DEFAULT.features, snippet=200), 64, np.random.default_rng(0)))


def test_one_window_on_the_whole_picture_may_be_as_large_as_in_format_1():
    largest = {name: high for name, (_, high) in RANGES.items()} | {"actor_size": 0, "pair_trees": 1}
    bundle_of(action_section(FeatureSettings(**largest), 64, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def with_bounds_checks(tmp_path_factory):
    """Runs a module, and returns the numbers that it prints."""
    # numba's cache does not tell checked code from other, so only a run that is itself checked may lend its own.
    lent = os.environ.get("NUMBA_BOUNDSCHECK") == "1" and os.environ.get("NUMBA_CACHE_DIR")
    cache = lent or str(tmp_path_factory.mktemp("numba"))
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}

    def run(*arguments):
        command = [sys.executable, "-W", "error::RuntimeWarning", "-m", *arguments]
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return map(int, done.stdout.split())

    return run


def test_damage_under_a_valid_checksum_never_reaches_a_kernel(with_bounds_checks):
    refused, ran = with_bounds_checks("tests.damage", *sorted(FROZEN.glob("*.kgb")))
    assert refused > 1000
    assert ran > 300


def test_nor_does_damage_to_a_model_of_actors(with_bounds_checks, tmp_path):
    content = {"provenance": {}, "tasks": {"action": content_of(STARTER)["tasks"]["action"]}}
    (tmp_path / "actors.kgb").write_bytes(sealed(content, version=2))
    refused, ran = with_bounds_checks("tests.damage", tmp_path / "actors.kgb")
    assert refused > 300
    assert ran > 100


def test_any_skeleton_that_is_not_refused_keeps_within_bounds(with_bounds_checks):
    refused, followed = with_bounds_checks("tests.odd_skeletons")
    assert refused > 20
    assert followed > 20


def test_extreme_action_models_and_awkward_frames_keep_within_bounds(with_bounds_checks):
    sizes_with_actors, models_with_actors = with_bounds_checks("tests.extremes")
    assert sizes_with_actors >= 4
    assert models_with_actors >= 12
