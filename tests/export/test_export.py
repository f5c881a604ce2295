import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinegrove import InputError, export_bundle
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.export.run_folder import FILE, load_run, save_run

PAPER = Path(__file__).parents[1] / "fixtures/format-1/paper"


def test_quantised_weights_are_within_half_a_step(run_folder, bundle):
    exact = load_run(run_folder)["tasks"]["action"]["bost"]["weights"]
    head = read_container(bundle, BUNDLE)["tasks"]["action"]["bost"]
    assert np.abs(exact / head["scales"][:, None] - head["weights"]).max() < 0.501
    assert np.abs(head["weights"]).max(axis=1).tolist() == [127] * 4  # Three classes, and clutter.


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_files_alone(run_folder, tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    model = export_bundle(shutil.copytree(PAPER, tmp_path, dirs_exist_ok=True), tmp_path / "model.kgb")
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        export_bundle(run_folder, model)
    with pytest.raises(type(failure)):
        save_run(tmp_path, load_run(run_folder))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_what_cannot_be_exported_is_named(run_folder, tmp_path):
    copy, model = shutil.copytree(run_folder, tmp_path / "run"), tmp_path / "model.kgb"
    for runs, output, message in [
        ([tmp_path], model, "not a run folder.*Did you mean .*run"),
        ([tmp_path / "absent"], model, "not a run folder"),
        ([copy, tmp_path / "absent.kgb"], model, "absent.kgb cannot be read as a kinegrove bundle"),
        ([], model, "at least one"),
        ([copy], copy / FILE, "not a kinegrove bundle"),
        ([copy], copy, "not a file"),
        ([copy], copy / FILE / "model.kgb", "cannot be written"),
    ]:
        with pytest.raises(InputError, match=message):
            export_bundle(runs, output)
    content = load_run(copy)
    content["tasks"]["action"]["textons"]["nodes"][0, 2] = 0
    save_run(copy, content)
    with pytest.raises(InputError, match=r"action\.textons has children that do not form a tree"):
        export_bundle(copy, model)
    assert not model.exists()


def test_export_says_which_tasks_a_replaced_bundle_has_lost(cli, run_folder, stills_bundle, tmp_path):
    model = shutil.copy(stills_bundle, tmp_path / "model.kgb")
    assert "no longer holds image, segment" in cli("export", run_folder, "-o", model)[2]
    assert "no longer" not in cli("export", run_folder, "-o", model)[2]


def test_a_damaged_bundle_is_replaced_but_not_a_newer_one(cli, run_folder, bundle, tmp_path):
    model, whole = tmp_path / "model.kgb", bundle.read_bytes()
    for content, code in [(whole[:9], 0), (whole[:999], 0), (whole.replace(b"version\x02", b"version\x7f", 1), 2)]:
        model.write_bytes(content)
        assert (cli("export", run_folder, "-o", model)[0], model.read_bytes()) == (code, content if code else whole)


def test_a_bundle_is_not_saved_under_a_graphs_name(cli, run_folder, tmp_path):
    code, _, error = cli("export", run_folder, "-o", tmp_path / "model.onnx")
    assert (code, "--onnx DIR" in error, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("name", ["README.txt", "model.kgb"])
def test_pack_leaves_a_folder_that_is_no_kit_alone(cli, bundle, tmp_path, name):
    (tmp_path / name).write_text("mine")
    code, _, error = cli("pack", bundle, "--target", "aarch64", "-o", tmp_path)
    assert (code, "not part of a kit" in error, (tmp_path / name).read_text()) == (2, True, "mine")
