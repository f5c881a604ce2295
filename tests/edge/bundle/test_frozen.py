"""Bundles, run folders, clips and labels of released formats give the results that they gave then."""

import json
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinegrove import Pipeline, export_bundle, read_frames
from kinegrove.firmware_runner.sinks.clips.record import read_record
from kinegrove.trainer.tasks.action.dataset import load_clips
from tests.damage import content_of, sealed
from tests.frozen import answers, events, with_novelty
from tests.scenes import play, scene

FROZEN = Path(__file__).parents[2] / "fixtures/format-1"
SECOND = FROZEN.with_name("format-2")  # Its models are shown the first's pictures.
EVENTS = json.loads((FROZEN / "events.json").read_text())  # As release 0.1 gave them.


@pytest.fixture(params=["bundle", "run folder"])
def load(request, tmp_path):
    if request.param == "bundle":
        return lambda folder, name: Pipeline(folder / f"{name}.kgb")
    return lambda folder, name: Pipeline(export_bundle(folder / name, tmp_path / "m.kgb"))


def saved(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def roughly(value):
    """Results are rounded, and a float that differs in its last bit may round the other way."""
    if isinstance(value, dict):
        return {key: roughly(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, abs=0.11 if value > 1 else 0.0011) if isinstance(value, float) else value


ACTIONS = [(FROZEN, "default"), (FROZEN, "paper"), (SECOND, "default")]


@pytest.mark.parametrize(("folder", "preset"), ACTIONS)
def test_actions(load, folder, preset):
    pipeline = load(folder, preset)
    for move, lines in saved(folder, preset).items():
        results = play(pipeline, scene(move, 36, seed=7, rate=30), np.arange(36) / 30)
        assert [(round(result.time, 3), result.label) for result in results] == [(x["time"], x["label"]) for x in lines]
        assert [result.scores for result in results] == [pytest.approx(line["scores"], abs=1e-4) for line in lines]


@pytest.mark.parametrize(("folder", "preset"), ACTIONS)
def test_events(load, folder, preset):
    assert events(load(folder, preset)) == saved(folder, "events")[preset]


@pytest.mark.parametrize("seconds", [0, 1.5])
def test_events_with_a_least_duration(seconds):
    assert events(Pipeline(FROZEN / "default.kgb", min_duration=seconds)) == EVENTS[f"min_duration {seconds}"]


@pytest.mark.parametrize("limit", [0.44, 0.52])
def test_events_that_novelty_holds_back_also_after_a_new_export(tmp_path, limit):
    (tmp_path / "old.kgb").write_bytes(sealed(with_novelty(content_of(FROZEN / "default.kgb"), limit)))
    for path in (tmp_path / "old.kgb", export_bundle(tmp_path / "old.kgb", tmp_path / "new.kgb")):
        assert events(Pipeline(path)) == EVENTS[f"novelty {limit}"] != EVENTS["default"]


STILLS = "detector", "pose", "image", "segment"


@pytest.mark.parametrize(("folder", "name"), [*product([FROZEN, SECOND], STILLS), (FROZEN, "tags")])
def test_stills(load, folder, name):
    found = answers(load(folder, name), "image" if name == "tags" else name, cv2.imread(str(FROZEN / f"{name}.png")))
    assert found == roughly(saved(folder, name))


def test_a_clip_and_its_verdict():
    (path,) = (SECOND / "clips").glob("*.json")
    record, (clip,) = read_record(path), load_clips([SECOND / "clips/labels.csv"])
    assert json.loads(json.dumps(record.to_dict())) == json.loads(path.read_text())
    assert clip.path.samefile(path.with_name(record.video)) and len(list(read_frames(clip.path))) == 60
    assert (clip.label, clip.start, clip.end, clip.xyxy) == ("sweep", 0.26, 1.96, (30, 25, 88, 67))


@pytest.mark.parametrize(("folder", "version"), [(FROZEN, 1), (SECOND, 2)])
def test_inspect_gives_the_version_of_the_file(cli, folder, version):
    assert json.loads(cli("inspect", folder / "pose.kgb", "--json")[1])["format_version"] == version
