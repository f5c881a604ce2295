"""A task made of nothing but its own parts and its record works in every command."""

import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from kinegrove.edge.results import Result
from kinegrove.edge.runner import PictureRunner
from kinegrove.edge.tasks import TASKS, Task
from kinegrove.export.onnx.graph import Graph
from kinegrove.trainer.tasks.trainer import Trainer
from tests.rooms import room, save
from tests.videos import write_video


@dataclass(frozen=True, slots=True)
class Corner(Result):
    TYPE = "corner"
    x: int

    def _fields(self):
        return {"x": self.x}

    def _placed(self, crop):
        return Corner(self.time, self.x + crop.left)


class CornerModel:
    training_set = None

    def __init__(self, fields):
        self.inset = fields.integer("inset", 0, 9)

    def describe(self):
        return {"inset": self.inset}


class CornerRunner(PictureRunner):
    def __init__(self, model, lap):
        self.model = model

    def reserve(self, shape):
        return None

    def __call__(self, pyramid, time):
        return Corner(time, pyramid.size[1] - self.model.inset)


def predict(model, job, options, workers):
    job.results(rb"inset", rb"\n", workers)(b"inset %d" % model.inset, 1)


def graphs(model):
    graph = Graph("corner-copy", "Gives its input.")
    graph.output("same", graph.input("x", np.float32, (1,), ""), np.float32, (1,), "")
    yield graph


@pytest.fixture
def corner(monkeypatch):
    trainer = Trainer(
        (),
        ("photos",),
        lambda paths, options, workers: {"provenance": {}, "tasks": {"corner": {"inset": 3}}},
        lambda model, path, options, workers, report: {"held_out": True, "inset": model.inset},
        lambda summary: f"Inset {summary['inset']}.",
        predict,
    )
    monkeypatch.setitem(sys.modules, "kinegrove.trainer.tasks.corner.commands", SimpleNamespace(TRAINER=trainer))
    monkeypatch.setitem(sys.modules, "kinegrove.export.onnx.corner", SimpleNamespace(graphs=graphs))
    monkeypatch.setitem(
        TASKS, "corner", Task("corner", CornerModel, CornerRunner, Corner, "corner", "corner:graphs", "anything")
    )


def test_a_record_is_all_that_a_task_needs(cli, corner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, {"data": [room(0)]})
    write_video("room.mkv", [room(0)] * 2)
    assert cli("train", "corner", "data", "-o", "run")[0] == 0
    assert cli("export", "run", "-o", "model.kgb", "--onnx", "graphs")[0] == 0
    assert (tmp_path / "graphs/corner-copy.onnx").exists()
    assert json.loads(cli("inspect", "model.kgb", "--json")[1])["tasks"]["corner"]["inset"] == 3
    assert cli("eval", "model.kgb", "data")[1] == "Inset 3.\n"
    assert cli("predict", "data", "--task", "corner", "--model", "run", "-o", "-")[1] == "inset 3\n"
    for live in ([], ["--live"]):
        line = json.loads(
            cli("run", "room.mkv", "--model", "model.kgb", "--roi", "20,0,100,90", *live)[1].splitlines()[0]
        )
        assert (line["type"], line["x"]) == ("corner", 97)
    assert "are for detection" in cli("run", "room.mkv", "--model", "model.kgb", "--threshold", 0.1)[2]
