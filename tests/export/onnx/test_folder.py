import errno
import json
import os
import shutil
import sys
from pathlib import Path

import onnx
import pytest

from kinegrove import InputError, export_bundle
from kinegrove.export.run_folder import load_run, save_run

ROOT = Path(__file__).parents[3]
DEFAULT, PAPER = ROOT / "tests/fixtures/format-1/default", ROOT / "tests/fixtures/format-1/paper"
ACTION = {"action-textons.onnx", "action-bag.onnx", "action-heads.onnx"}
STILLS = {"image-textons.onnx", "image-head.onnx", "segment-textons.onnx", "segment-prior.onnx"}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_flag_adds_graphs_and_leaves_the_bundle_as_it_was(cli, stills_runs, tmp_path):
    runs, folder = [PAPER, *stills_runs], tmp_path / "new/graphs"
    code, output, error = cli("export", *runs, "-o", tmp_path / "model.kgb", "--onnx", folder)
    assert (code, output, str(folder) in error, contents(folder).keys()) == (0, "", True, ACTION | STILLS)
    assert (tmp_path / "model.kgb").read_bytes() == export_bundle(runs, tmp_path / "plain.kgb").read_bytes()
    export_bundle(runs, tmp_path / "again.kgb", onnx=str(tmp_path / "again"))
    assert contents(tmp_path / "again") == contents(folder)


def test_an_export_removes_the_graphs_of_the_last_and_nothing_else(stills_runs, tmp_path):
    model = export_bundle([PAPER, *stills_runs], tmp_path / "model.kgb", onnx=tmp_path)
    shutil.copy(tmp_path / "image-head.onnx", tmp_path / "image-head-kept.onnx")
    other = onnx.load(tmp_path / "segment-prior.onnx")
    other.producer_name = "another tool"
    onnx.save(other, tmp_path / "segment-prior.onnx")
    (tmp_path / "pose-elbows.onnx").write_text("not a graph")
    (tmp_path / "detector-old.onnx").mkdir()
    before = contents(tmp_path)
    model.unlink()
    export_bundle(DEFAULT, model, onnx=tmp_path)
    after = contents(tmp_path)
    assert before.keys() ^ after.keys() == STILLS - {"segment-prior.onnx"}
    assert {name for name in after if after[name] != before[name]} == ACTION | {"model.kgb"}


def test_class_names_go_into_metadata_and_never_into_file_names(tmp_path):
    detector_run = ROOT / "tests/fixtures/format-1/detector"
    content, names = load_run(detector_run), ["../up/<b>=1+1", 'CON: "猫"\n']
    content["tasks"]["detector"]["classes"] = names
    save_run(tmp_path / "run", content)
    for run, folder in ((detector_run, "plain"), (tmp_path / "run", "odd")):
        export_bundle(run, tmp_path / "model.kgb", onnx=tmp_path / folder)
    assert contents(tmp_path / "odd").keys() == contents(tmp_path / "plain").keys()
    facts = {each.key: each.value for each in onnx.load(tmp_path / "odd/detector-mask1-stage0.onnx").metadata_props}
    assert (json.loads(facts["classes"]), json.loads(facts["label"])) == (names, 1)


@pytest.mark.parametrize(
    ("model", "folder", "message"),
    [
        ("model.kgb", "mine", "would be lost"),
        ("model.kgb", "notes.txt", "cannot be written"),
        ("model.kgb", "notes.txt/graphs", "cannot be written"),
        ("notes.txt/model.kgb", "graphs", "cannot be written"),
        ("same", "same", "a path of its own"),
        ("model.kgb", "model.kgb/graphs", "a path of its own"),
        ("graphs/action-bag.onnx", "graphs", "End it in .kgb"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(cli, tmp_path, model, folder, message):
    (tmp_path / "mine").mkdir()
    for name in ("notes.txt", "mine/action-heads.onnx"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    code, _, error = cli("export", DEFAULT, "-o", tmp_path / model, "--onnx", tmp_path / folder)
    assert (code, message in error, error.count("\n"), contents(tmp_path)) == (2, True, 1, before)


def test_a_program_cannot_save_the_bundle_over_one_of_its_graphs(tmp_path):
    with pytest.raises(InputError, match="named twice"):
        export_bundle(DEFAULT, tmp_path / "graphs/action-bag.onnx", onnx=tmp_path / "graphs")
    assert not contents(tmp_path)


def test_only_the_flag_needs_the_extra(cli, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("kinegrove.export.onnx")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    code, _, error = cli("export", DEFAULT, "-o", tmp_path / "model.kgb", "--onnx", tmp_path / "graphs")
    assert (code, "kinegrove[onnx]" in error, error.count("\n"), contents(tmp_path)) == (2, True, 1, {})
    assert cli("export", DEFAULT, "-o", tmp_path / "model.kgb")[0] == 0


@pytest.mark.parametrize("written", range(len(ACTION) + 1))
def test_a_full_disk_leaves_the_earlier_bundle_and_graphs(tmp_path, monkeypatch, written):
    model, room = export_bundle(PAPER, tmp_path / "model.kgb", onnx=tmp_path / "graphs"), [None] * written

    def fill(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(OSError, match="No space"):
        export_bundle(DEFAULT, model, onnx=tmp_path / "graphs")
    assert contents(tmp_path) == before


def test_the_onnx_page_runs_as_written(tmp_path, monkeypatch):
    export_bundle(DEFAULT, tmp_path / "model.kgb", onnx=tmp_path / "graphs")
    monkeypatch.chdir(tmp_path)
    exec((ROOT / "docs/onnx.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0], names := {})
    assert names["scores"].shape == (1, len(names["classes"]))
