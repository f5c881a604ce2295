"""With the extra `autolabel`. The real teacher is downloaded."""

import json
import os
from importlib.util import find_spec

import numpy as np
import pytest

from kinegrove.trainer.autolabel.teacher import MEASURED, SIGMOID, Teacher
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.coco.dataset import read_coco

pytestmark = pytest.mark.skipif(
    not (find_spec("transformers") or os.environ.get("KINEGROVE_TEACHER")),
    reason="the extra autolabel is not installed",
)


def test_the_real_teacher_finds_the_people_of_a_yard(real_data, cli, tmp_path):
    video = real_data / "tracks/pets-train.mp4"
    code, _, said = cli("autolabel", video, "--classes", "Person", "-o", tmp_path, "--teacher", MEASURED, "--frames", 3)
    assert code == 0, said
    coco, rows = (
        json.loads((tmp_path / "labels.json").read_text()),
        np.loadtxt(video.with_suffix(".txt"), delimiter=","),
    )
    assert coco["info"]["model_labelled"] == {"teacher": MEASURED, "sure": 0.9}
    best = []
    for image, picture in zip(coco["images"], read_coco([tmp_path / "labels.json"]).pictures, strict=True):
        truth = rows[rows[:, 0] == round(7 * image["time"]) + 1, 2:6]
        truth[:, 2:] += truth[:, :2]
        best += overlaps(truth, picture.boxes[~picture.crowd]).max(axis=1).tolist()
    assert len(best) > 10
    assert np.mean(np.array(best) >= 0.5) >= 0.8


def test_a_class_that_it_lacks_is_refused_with_those_that_it_has(cli, clips, tmp_path):
    code, _, said = cli("autolabel", clips.parent, "--classes", "cat,fox,door", "-o", tmp_path, "--teacher", MEASURED)
    assert code == 2
    assert "'fox', 'door'" in said
    assert "cat, cell phone" in said
    assert "N/A" not in said


def test_a_teacher_that_cannot_be_loaded_is_refused_with_the_fix(cli, clips, tmp_path, monkeypatch):
    import huggingface_hub.constants
    import transformers

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    transformers.ResNetConfig().save_pretrained(tmp_path / "classifier")
    transformers.RTDetrV2Config(id2label={0: "cat"}).save_pretrained(tmp_path / "no weights")
    for name, cause in (
        ("nobody/nothing", "--teacher FOLDER"),
        (tmp_path / "classifier", "no object detector"),
        (tmp_path / "no weights", "save_pretrained"),
    ):
        code, _, said = cli("autolabel", clips.parent, "--classes", "cat", "-o", tmp_path / "data", "--teacher", name)
        assert (code, cause in said) == (2, True), said


def test_the_defaults_kind_of_network_runs_from_a_folder_with_thresholds_for_its_sigmoids(tmp_path):
    """Its weights are random, so only the way there and back is tried."""
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(depths=[1] * 4, hidden_sizes=[16, 32, 32, 32], out_indices=[2, 3, 4])
    sizes = {"encoder_in_channels": [32] * 3, "decoder_layers": 2, "num_queries": 20}
    config = transformers.RTDetrV2Config(backbone_config=backbone, id2label={0: "cat", 1: "dog"}, **sizes)
    model = transformers.RTDetrV2ForObjectDetection(config)
    for name, weights in model.named_parameters():
        if "class_embed" in name:
            weights.data = torch.tensor([-0.5, 3.0]) if name.endswith("bias") else 0 * weights.data
    model.save_pretrained(tmp_path / "mine")
    transformers.RTDetrImageProcessor(size={"height": 128, "width": 128}).save_pretrained(tmp_path / "mine")
    teacher, image = Teacher(str(tmp_path / "mine")), np.random.default_rng(0).integers(0, 255, (90, 300, 3), np.uint8)
    teacher.load()
    found = teacher(image, teacher.known(["DOG"]))
    assert (teacher.name, teacher.sure) == ("mine", SIGMOID[1])
    assert {(each.label, each.doubtful) for each in found} == {("dog", False)}
    assert 128 < max(each.xyxy[2] for each in found) <= 300
    assert max(each.xyxy[3] for each in found) <= 90
