"""Bundles and run folders of released formats give the results that they gave then."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from kinegrove import Pipeline, export_bundle
from tests.damage import content_of, sealed
from tests.frozen import answers, events, with_novelty
from tests.scenes import play, scene

FROZEN = Path(__file__).parents[2] / "fixtures/format-1"
EVENTS = json.loads((FROZEN / "events.json").read_text())  # As release 0.1 gave them.


@pytest.fixture(params=["bundle", "run folder"])
def load(request, tmp_path):
    if request.param == "bundle":
        return lambda name: Pipeline(FROZEN / f"{name}.kgb")
    return lambda name: Pipeline(export_bundle(FROZEN / name, tmp_path / "m.kgb"))


def roughly(value):
    """Results are rounded, and a float that differs in its last bit may round the other way."""
    if isinstance(value, dict):
        return {key: roughly(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, abs=0.11 if value > 1 else 0.0011) if isinstance(value, float) else value


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_actions(load, preset):
    pipeline = load(preset)
    for move, lines in json.loads((FROZEN / f"{preset}.json").read_text()).items():
        results = play(pipeline, scene(move, 36, seed=7, rate=30), np.arange(36) / 30)
        assert [(round(result.time, 3), result.label) for result in results] == [(x["time"], x["label"]) for x in lines]
        assert [result.scores for result in results] == [pytest.approx(line["scores"], abs=1e-4) for line in lines]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_events(load, preset):
    assert events(load(preset)) == EVENTS[preset]


@pytest.mark.parametrize("seconds", [0, 1.5])
def test_events_with_a_least_duration(seconds):
    assert events(Pipeline(FROZEN / "default.kgb", min_duration=seconds)) == EVENTS[f"min_duration {seconds}"]


@pytest.mark.parametrize("limit", [0.44, 0.52])
def test_events_that_novelty_holds_back_also_after_a_new_export(tmp_path, limit):
    (tmp_path / "old.kgb").write_bytes(sealed(with_novelty(content_of(FROZEN / "default.kgb"), limit)))
    for path in (tmp_path / "old.kgb", export_bundle(tmp_path / "old.kgb", tmp_path / "new.kgb")):
        assert events(Pipeline(path)) == EVENTS[f"novelty {limit}"] != EVENTS["default"]


@pytest.mark.parametrize("name", ["detector", "pose", "image", "tags", "segment"])
def test_stills(load, name):
    found = answers(load(name), "image" if name == "tags" else name, cv2.imread(str(FROZEN / f"{name}.png")))
    assert found == roughly(json.loads((FROZEN / f"{name}.json").read_text()))


def test_inspect_gives_the_version_of_the_file(cli):
    assert json.loads(cli("inspect", FROZEN / "pose.kgb", "--json")[1])["format_version"] == 1
