"""`export` with bundles among its inputs."""

import shutil
from pathlib import Path

import cv2
import pytest

from kinegrove import Pipeline, export_bundle
from kinegrove._cli.run_settings import gather
from kinegrove._install import STARTER
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.export.container import pack_container
from tests.people import waving
from tests.scenes import scene

FROZEN = Path(__file__).parents[1] / "fixtures/format-1"


def parts(bundle):
    """Each task's section and provenance, in a form that compares."""
    content = read_container(Path(bundle), BUNDLE)
    assert content["provenance"].keys() <= content["tasks"].keys()
    return {
        task: (pack_container(own, BUNDLE), content["provenance"].get(task)) for task, own in content["tasks"].items()
    }


def lines(bundle, tasks, images):
    pipeline = Pipeline(bundle, tasks)
    results = [result for number, image in enumerate(images) for result in pipeline.push(image, number / 25)]
    return [result.to_dict() for result in results + pipeline.flush()]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A bundle of actions, in the current folder."""
    monkeypatch.chdir(tmp_path)
    return shutil.copy(FROZEN / "default.kgb", "mine.kgb")


def test_the_first_of_each_task_is_kept_whole_and_the_user_is_told(cli, mine):
    run = shutil.copytree(FROZEN / "paper", "run")
    code, text, error = cli("export", run, "starter", mine, "-o", "all.kgb")
    assert (code, text) == (0, "")
    assert parts("all.kgb") == parts(STARTER) | parts(export_bundle(run, "alone.kgb"))
    terms = parts(STARTER)["pose"][1]["terms"]
    first, second, third, _ = error.splitlines()
    assert (first, third) == ("From run: action.", "From mine.kgb: nothing. Left out: action (taken from run).")
    assert second.startswith("From starter: pose, detector. Terms: ") and terms in second
    assert second.endswith("Left out: action (taken from run).")


def test_each_task_gives_the_results_of_its_source(tmp_path):
    sources = {task: FROZEN / f"{task}.kgb" for task in ("detector", "image", "segment")}
    sources |= {"action": FROZEN / "default.kgb", "pose": STARTER}
    model = export_bundle(list(sources.values()), tmp_path / "all.kgb")
    for task, source in sources.items():
        still = cv2.imread(str(FROZEN / f"{task}.png")) if task != "action" else None
        images = scene("sweep", 36, seed=7) if still is None else [still] * 3
        assert lines(model, [task], images) == lines(source, [task], images) != []


def test_pose_finds_its_people_beside_a_detector_of_other_things(tmp_path):
    model, images = export_bundle([FROZEN / "detector.kgb", FROZEN / "pose"], tmp_path / "both.kgb"), waving(8)[0]
    alone, beside = (
        [person["keypoints"] for line in lines(model, tasks, images) for person in line.get("people", ())]
        for tasks in (["pose"], ["detector", "pose"])
    )
    assert beside == alone != []


def test_a_task_never_gets_the_provenance_of_one_that_was_left_out(mine):
    Path(mine).write_bytes(pack_container(read_container(Path(mine), BUNDLE) | {"provenance": {}}, BUNDLE))
    assert parts(export_bundle([mine, "starter"], "all.kgb"))["action"][1] is None


def test_the_output_may_be_an_input(cli, mine):
    own = parts(mine)
    code, _, error = cli("export", "starter", mine, "-o", Path(mine).absolute())
    assert (code, "would lose its own action" in error, parts(mine)) == (2, True, own)
    assert cli("export", mine, "starter", "-o", mine)[0] == 0
    assert parts(mine) == parts(STARTER) | own
    assert cli("export", FROZEN / "detector.kgb", mine, "-o", mine, "--onnx", "graphs")[0] == 0
    assert parts(mine) == parts(STARTER) | own | parts(FROZEN / "detector.kgb")
    assert {path.name.split("-")[0] for path in Path("graphs").iterdir()} == {"action", "pose", "detector"}


def test_a_damaged_input_is_refused_even_if_nothing_would_come_from_it(cli, mine):
    Path("cut.kgb").write_bytes(whole := Path(mine).read_bytes()[:999])
    code, _, error = cli("export", mine, "cut.kgb", "-o", "cut.kgb")
    assert (code, "cut.kgb is damaged" in error, Path("cut.kgb").read_bytes()) == (2, True, whole)


@pytest.mark.parametrize("own", ["default", "default.kgb"])
def test_a_model_named_starter_is_never_taken_for_the_starter_or_passed_over(cli, mine, own):
    (shutil.copytree if own == "default" else shutil.copy)(FROZEN / own, "starter")
    for command in (
        *("export starter -o new.kgb", "eval starter .", "inspect starter", "pack starter --target aarch64 -o kit"),
        *("run a.mp4 --model starter", "bench --model starter", "predict . --task pose -o - --model starter"),
    ):
        code, _, error = cli(*command.split())
        assert (code, "./starter" in error, str(STARTER) in error) == (2, True, True)
    assert cli("export", "./starter", "-o", "new.kgb")[0] == 0
    assert list(parts("new.kgb")) == list(parts(export_bundle(Path("starter"), "other.kgb"))) == ["action"]


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_anything_else_named_starter_is_no_matter(mine, make):
    make(Path("starter"))
    assert parts(export_bundle("starter", "new.kgb")) == parts(STARTER)


def test_inspect_and_a_settings_file_take_the_word_starter(cli, mine):
    assert cli("inspect", "starter", "--size", "32x32")[:2] == (0, cli("inspect", "--size", "32x32")[1])
    for word, model in ("starter", STARTER), ("./starter", Path("starter")):
        Path("run.toml").write_text(f'model = "{word}"')
        assert gather(Path("run.toml"), {"source": "0"}).model == model
