"""Kits, installed as on a board, against the workstation. They need a package index and qemu."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.vectors import vector_instructions
from kinegrove import read_frames
from kinegrove._cli import main
from kinegrove._install import STARTER
from kinegrove.edge.kernels.kernel import Kernel
from kinegrove.firmware_runner.sinks.clips.record import read_record
from kinegrove.trainer.data.coco.dataset import read_coco
from tests.landscapes import CLASSES, landscape
from tests.people import waving
from tests.photos import photo
from tests.programs import free_port, program
from tests.scenes import scene
from tests.videos import write_video
from tests.yards import yard

ARM_ROOT = os.environ.get("KINEGROVE_ARM_ROOT")
pytestmark = pytest.mark.skipif(
    not ARM_ROOT or platform.machine() != "x86_64",
    reason="needs x86-64, and KINEGROVE_ARM_ROOT set to a folder made by .ci/arm-root",
)

FROZEN = Path(__file__).parents[2] / "fixtures/format-1"
# Between them, these bundles call every kernel that actions use.
BUNDLES = [STARTER, FROZEN / "paper.kgb"]
REAL_CLIPS = [
    "weizmann/skip/moshe_skip.avi",
    "ut-interaction/set2/25_15_0.avi",
    "kth-sample/running/person15_running_d1_uncomp.avi",
]


class Device:
    """A Python, perhaps under an emulator, that sees a kit and not the checkout."""

    def __init__(self, *python, path=""):
        self.python, self.environment = python, {**os.environ, "PYTHONPATH": str(path)}

    def __call__(self, *arguments):
        command = [*self.python, "-P", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def output(self, *arguments):
        done = self(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout


def packed(target, tmp_path_factory):
    folder = tmp_path_factory.mktemp(target) / "a kit"
    # CI names a folder, so that its newer Python installs the very kit that its older one packed.
    kept = Path(os.environ.get("KINEGROVE_KITS", folder.parent), f"for {target}")
    if not kept.exists():
        assert main(["pack", str(STARTER), "--target", target, "--offline", "-o", str(kept)]) == 0
    return shutil.copytree(kept, folder)


def wheel_of(kit):
    (wheel,) = kit.glob("kinegrove*.whl")
    return wheel


@pytest.fixture(scope="module")
def x86_kit(tmp_path_factory):
    return packed("x86_64", tmp_path_factory)


@pytest.fixture(scope="module")
def arm_kit(tmp_path_factory):
    return packed("aarch64", tmp_path_factory)


@pytest.fixture(scope="module")
def x86(x86_kit):
    done = subprocess.run([x86_kit / "install.sh"], env={**os.environ, "PYTHON": sys.executable}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"fps" in done.stdout
    return Device(x86_kit / "venv/bin/python")


@pytest.fixture(scope="module")
def old_numpy(x86, tmp_path_factory):
    if sys.version_info[:2] != (3, 11):
        pytest.skip("numpy 1.24 has no wheels for a later Python than 3.11")
    folder = tmp_path_factory.mktemp("numpy")
    x86.output("-m", "pip", "install", "--target", folder, "numpy==1.24.*")
    device = Device(*x86.python, path=folder)
    assert device.output("-c", "import numpy; print(numpy.__version__)").startswith("1.24.")
    return device


@pytest.fixture(scope="module")
def cortex_a53(arm_kit, tmp_path_factory):
    # The installer cannot be used, since an emulated program cannot start another. Its pip command can.
    python = "qemu-aarch64-static", "-cpu", "cortex-a53", "-L", ARM_ROOT, f"{ARM_ROOT}/usr/bin/python3"
    folder, wheels = tmp_path_factory.mktemp("arm"), shutil.copytree(arm_kit, tmp_path_factory.mktemp("wheels") / "kit")
    options = "--no-index", "--no-compile", "--find-links", wheels / "dependencies", "--target", folder
    Device(*python).output("-m", "pip", "install", *options, wheel_of(wheels))
    return Device(*python, path=folder)


def emulated(device, processor):
    return Device("qemu-x86_64-static", "-cpu", processor, *device.python, path=device.environment["PYTHONPATH"])


@pytest.fixture(scope="module")
def haswell(x86):
    return emulated(x86, "Haswell")


@pytest.fixture(scope="module")
def short_of_v3(x86):
    return emulated(x86, "Haswell,-bmi2")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """At 30 frames a second and not in YUV 4:2:0, to reach the kernels that the usual clip does not."""
    return write_video(tmp_path_factory.mktemp("drawn") / "clip.mkv", scene("slant", 42), 30, pix_fmt="yuv444p")


@pytest.fixture(scope="module")
def stormy(tmp_path_factory):
    """Three actors, seen through snow by a camera that shakes."""
    return write_video(tmp_path_factory.mktemp("stormy") / "clip.mkv", yard(), codec="ffv1", pix_fmt="gray")


def nearly(line):
    """Scores may differ in their last digit. Boxes and ids may not."""
    scores = {key: pytest.approx(line[key], abs=0.001) for key in ("confidence", "scores") if key in line}
    return line | scores | ({"actors": list(map(nearly, line["actors"]))} if "actors" in line else {})


def assert_same_results(cli, device, clip, bundles=BUNDLES):
    scored = 0
    for bundle in bundles:
        expected = [json.loads(line) for line in cli("run", clip, "--model", bundle)[1].splitlines()]
        lines = device.output("-m", "kinegrove", "run", clip, "--model", bundle).splitlines()
        scored += sum(bool(line.get("scores")) for line in expected)
        assert list(map(json.loads, lines)) == list(map(nearly, expected))
    assert scored > 2


@pytest.mark.parametrize("clip", REAL_CLIPS)
@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53"])
def test_real_clips_get_the_workstations_results(cli, request, real_data, name, clip):
    assert_same_results(cli, request.getfixturevalue(name), real_data / clip)


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53", "haswell", "short_of_v3"])
def test_every_processor_gets_the_workstations_results(cli, request, drawn, name):
    assert_same_results(cli, request.getfixturevalue(name), drawn)


@pytest.mark.parametrize("codec", ["libx264", "ffv1"])
def test_the_kit_copies_and_encodes_clips(x86, tmp_path, codec):
    video = write_video(tmp_path / "in.mkv", scene("slant", 42), codec=codec)
    done = x86("-m", "kinegrove", "run", video, "--model", FROZEN / "default.kgb", "--clips", tmp_path)
    names = {line["clip"] for line in map(json.loads, done.stdout.splitlines()) if "clip" in line}
    assert done.returncode == 0 and names and "kinegrove:" not in done.stderr
    for name in names:
        record = read_record(tmp_path / f"{name}.json")
        for kind in "mp4", "jpg":
            assert next(read_frames(tmp_path / f"{name}.{kind}")).image.shape[1::-1] == record.size


def test_the_stormy_clip_has_three_actors_and_reaches_the_kernels_for_shake_and_snow(cli, stormy, monkeypatch):
    called = set()
    monkeypatch.setattr(Kernel, "__call__", lambda own, *given: called.add(own.source.__name__) or own.bind()(*given))
    lines = [json.loads(line) for line in cli("run", stormy, "--model", STARTER)[1].splitlines()]
    assert {"find_shift", "move_back", "remove_marks", "halve", "cut", "slide_bands", "off_subspace"} <= called
    assert [len(line["actors"]) for line in lines if line["type"] == "action"].count(3) >= 5


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53", "haswell", "short_of_v3"])
def test_every_processor_follows_the_workstations_actors_through_shake_and_snow(cli, request, stormy, name):
    assert_same_results(cli, request.getfixturevalue(name), stormy, [STARTER])


def assert_same_detections(cli, device, clip, model):
    command = "run", clip, "--tasks", "detector", "--threshold", "0.01", "--model", model
    expected = cli(*command)[1]
    assert '"xyxy"' in expected
    assert device.output("-m", "kinegrove", *command) == expected
    code = (
        "import sys, zlib, kinegrove; pipeline = kinegrove.Pipeline(sys.argv[1], threshold=0.01);"
        "print(*(zlib.crc32(pipeline.detect(frame.image).mask) for frame in kinegrove.read_frames(sys.argv[2])))"
    )
    assert device.output("-c", code, model, clip) == Device(sys.executable).output("-c", code, model, clip)


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53", "haswell", "short_of_v3"])
def test_every_processor_detects_what_the_workstation_does(cli, request, tmp_path, name):
    # Stored as BGR, since FFmpeg's conversion to colour rounds differently on each processor.
    clip = write_video(tmp_path / "clip.mkv", [photo(seed)[0] for seed in range(3)], codec="ffv1", pix_fmt="bgr0")
    assert_same_detections(cli, request.getfixturevalue(name), clip, FROZEN / "detector.kgb")


@pytest.mark.parametrize("name", ["x86", "cortex_a53"])
def test_real_people_are_detected_as_on_the_workstation(cli, request, real_data, tmp_path, name):
    images = [
        cv2.resize(each.read(), (480, 360)) for each in read_coco([real_data / "pennfudan/test.json"]).pictures[:6]
    ]
    clip = write_video(tmp_path / "clip.mkv", images, codec="ffv1", pix_fmt="bgr0")
    assert_same_detections(cli, request.getfixturevalue(name), clip, STARTER)


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53", "haswell", "short_of_v3"])
def test_every_processor_finds_the_workstations_poses(cli, request, tmp_path, name):
    clip = write_video(tmp_path / "clip.mkv", waving(7)[0], codec="ffv1", pix_fmt="bgr0")
    command = "run", clip, "--model", STARTER, "--tasks", "pose"
    here, there = (
        [
            [each["tracker_id"], each["confidence"], *each["xyxy"], *chain(*each["keypoints"].values())]
            for line in output.splitlines()
            for each in json.loads(line)["people"]
        ]
        for output in (cli(*command)[1], request.getfixturevalue(name).output("-m", "kinegrove", *command))
    )
    assert len(here) >= 7
    # Smoothing is in floats, so a coordinate may round to the next tenth of a pixel.
    assert there == [pytest.approx(row, abs=0.11) for row in here]


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53", "haswell", "short_of_v3"])
def test_every_processor_labels_and_segments_as_the_workstation_does(cli, request, stills_bundle, tmp_path, name):
    images = [landscape(np.random.default_rng(seed), CLASSES[seed:], (480, 640))[0] for seed in range(2)]
    clip = write_video(tmp_path / "clip.mkv", images, codec="ffv1", pix_fmt="bgr0")
    command = "run", clip, "--model", stills_bundle, "--tasks", "image,segment"
    expected = cli(*command)[1]
    assert expected.count('"scores"') == expected.count('"shares"') == 2
    assert request.getfixturevalue(name).output("-m", "kinegrove", *command) == expected


def test_the_hot_arm_loops_use_neon_and_never_fuse_floats(arm_kit):
    program("llvm-objdump")
    found = {".".join(name.split(".")[-3:-1]): set(each) for name, each in vector_instructions(arm_kit).items()}
    wanted = {
        "conversion.grey_of_yuv": {"ld2.16b", "mla.8h"},
        "conversion.stretch_luma": {"umin.16b"},
        "conversion.grey_of_bgr": {"ld3.16b", "umlal.4s"},
        "shrink.shrink": {"mla.8h", "ld2.8h", "ld3.8h"},
        "shrink.halve": {"usra.8h"},
        "shrink.quarter": {"add.4s"},
        "resample.blend": {"mla.8h"},
        "steady.find_shift": {"uabd.16b", "umin.16b"},
        "steady.move_back": {"mla.8h"},
        "weather.count_marks": {"uabd.16b", "uqsub.16b", "umax.16b"},
        "weather.remove_marks": {"umin.16b", "umax.16b"},
        "recent.change_between": {"uabd.16b"},
        "regions.add_change": {"ld2.16b", "mla.8h", "umin.8h"},
        "regions.mark_moving": {"ld2.16b", "fmul.4s"},
        "cutout.cut": {"mla.8h"},
        "motion.measure_motion": {"ld2.16b", "sshr.8h", "mul.4s", "fdiv.4s"},
        "vfast.find_points": {"umin.16b", "umax.16b", "smax.4s"},
        "hsrm.slide_pairs": {"add.16b", "abs.4s"},
        "hsrm.describe_pairs": {"fsqrt.4s"},
        "bost.describe_bag": {"fsqrt.4s"},
        "bands.describe_bands": {"fsqrt.4s"},
        "familiarity.off_subspace": {"smlal.4s"},
        "linear_head.linear_scores": {"smlal.4s"},
        "kmeans_head.descend": {"smin.4s"},
        "pyramid.split_colour": {"ld3.16b", "umlal.8h"},
        "pyramid.halve_levels": {"ld2.16b"},
        "pyramid.amplify": {"mul.4s"},
        "channels.read_channels": {"umlal.8h", "st4.8h", "abs.8h", "fsqrt.4s"},
        "windows.search_region": {"uqsub.16b", "cmhi.16b"},
        "background.compare": {"fcmgt.4s"},
        "background.learn": {"fmul.4s"},
        "boxes.refine": {"smlal.4s"},
        "window.halve_planes": {"ld2.16b"},
        "window.soften": {"add.8h"},
        "colours.match_colours": {"mul.4s", "fdiv.4s", "fsqrt.4s"},
        "limbs.score_limbs": {"uqsub.16b", "cmhi.16b"},
        "hinges.score_hinges": {"uqsub.16b", "cmhi.16b"},
        "max_marginals.max_marginals": {"add.4s", "smax.4s"},
        "refinement.regress_ends": {"smlal.4s"},
        "templates.match_templates": {"uabd.16b"},
        "masks.add_stage": {"uqsub.16b", "cmhi.16b"},
        "votes.spread_scores": {"umlal.4s"},
    }
    assert {name: instructions & found[name] for name, instructions in wanted.items()} == wanted
    # numba widens integers to 64 bits unless it is stopped. These have such lanes only in loops that do little work.
    minor = {"shrink.shrink", "steady.find_shift", "linear_head.linear_scores", "windows.search_region"}
    minor |= {"limbs.score_limbs", "masks.add_stage", "hsrm.describe_pairs"}
    assert {name for name in wanted if any(each.endswith(".2d") for each in found[name])} <= minor
    assert not [each for each in chain(*found.values()) if each.startswith(("fmla", "fmls"))]


def test_the_best_x86_level_is_chosen(haswell, short_of_v3):
    code = "from kinegrove.edge.kernels import processor; print(processor.load()[1], end='')"
    assert [device.output("-c", code) for device in (haswell, short_of_v3)] == ["x86-64-v3", "x86-64-v2"]


@pytest.mark.parametrize("name", ["x86", "old_numpy", "cortex_a53"])
def test_inspect_bench_and_the_python_api_work_as_on_the_workstation(cli, request, drawn, name):
    device = request.getfixturevalue(name)
    assert device.output("-m", "kinegrove", "inspect", STARTER, "--json") == cli("inspect", "--json")[1]
    assert json.loads(device.output("-m", "kinegrove", "bench", "--model", STARTER, "--json"))["frames"] > 0
    code = (
        "import sys, kinegrove; pipeline = kinegrove.Pipeline(sys.argv[1]);"
        "[pipeline.push(frame.image, frame.time) for frame in kinegrove.read_frames(sys.argv[2])];"
        "print(*pipeline.flush()[0].scores.values())"
    )
    here, there = (each.output("-c", code, STARTER, drawn).split() for each in (Device(sys.executable), device))
    assert list(map(float, there)) == pytest.approx(list(map(float, here)), abs=0.001)


def test_the_kit_holds_the_runtime_and_needs_three_packages(x86_kit, x86):
    with zipfile.ZipFile(wheel_of(x86_kit)) as wheel:
        names = wheel.namelist()
        metadata = message_from_bytes(wheel.read(next(name for name in names if name.endswith("METADATA"))))
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"kinegrove"}
    assert not any(name.startswith(("kinegrove/trainer", "kinegrove/export")) for name in names)
    assert not any(name.endswith(".kgb") for name in names)
    needs = [each for each in metadata.get_all("Requires-Dist") if "extra ==" not in each]
    assert needs == ["av>=18.1,<20", "msgpack>=1.0", "numpy>=1.24"]
    installed = {each["name"] for each in json.loads(x86.output("-m", "pip", "list", "--format=json"))}
    assert installed - {"pip", "setuptools"} == {"av", "kinegrove", "msgpack", "numpy"}
    assert (x86_kit / "model.kgb").read_bytes() == STARTER.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "on a workstation"),
        (["pack", STARTER, "--target", "aarch64", "-o", "kit"], "on a workstation"),
        (["demo"], "on a workstation"),
        (["bench"], "no starter bundle"),
        (["run", "clip.mp4", "--model", STARTER, "--save-video", "out.mp4"], "opencv-python-headless"),
        (["run", "clip.mp4", "--model", STARTER, "--mqtt", "127.0.0.1"], "install.sh --with mqtt"),
    ],
)
def test_what_a_kit_cannot_do_is_explained(x86, arguments, message):
    done = x86("-m", "kinegrove", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_a_wrong_argument_never_reaches_machine_code(x86):
    code = """
import numpy as np
from kinegrove.edge.action.resample import blend
good = np.ones((4, 4), np.uint8)
outs = good.copy(), good.astype(np.int8), good.ravel(), good.T, np.broadcast_to(good, (4, 4))
for rest in [(np.int64(128), out) for out in outs] + [(0.5, good), (1 << 70, good), (128,), (128, good, good)]:
    try:
        blend(good, 128, good, *rest)
        print("ran")
    except TypeError:
        print("refused")
"""
    assert x86.output("-c", code).split() == ["ran"] + ["refused"] * 8


def test_a_kit_for_another_processor_says_so(arm_kit, x86, tmp_path):
    installer = subprocess.run(["sh", arm_kit / "install.sh"], capture_output=True, text=True)
    assert (installer.returncode, "for Linux aarch64, but this is Linux x86_64" in installer.stderr) == (2, True)
    zipfile.ZipFile(wheel_of(arm_kit)).extractall(tmp_path)
    done = Device(*x86.python, path=tmp_path)("-m", "kinegrove", "bench", "--model", STARTER)
    assert (done.returncode, "--target x86_64" in done.stderr) == (2, True)


def test_a_processor_without_the_instructions_is_told_so(x86):
    done = emulated(x86, "core2duo")("-m", "kinegrove", "bench", "--model", STARTER)
    assert (done.returncode, "lacks instructions" in done.stderr) == (2, True)
    assert (
        "InputError: This processor lacks" in emulated(x86, "core2duo")("-c", "from kinegrove import Pipeline").stderr
    )


def test_installing_again_keeps_the_environment(x86_kit, x86):
    (x86_kit / "venv/mine").touch()
    subprocess.run([x86_kit / "install.sh"], check=True, capture_output=True)
    assert (x86_kit / "venv/mine").exists()


def test_an_installed_kit_runs_the_units_command_with_every_extra(x86_kit, drawn, tmp_path):
    kit = shutil.copytree(x86_kit, tmp_path / "kit", ignore=shutil.ignore_patterns("venv"))
    assert subprocess.run([kit / "install.sh", "--with", "mqt"], capture_output=True).returncode == 2
    (kit / "door.toml").write_text(f"source = '{drawn}'\nmodel = 'model.kgb'\nlive = true")
    environment = {**os.environ, "PYTHON": sys.executable}
    subprocess.run([kit / "install.sh", "--with", "mqtt,metrics,preview"], env=environment, check=True)
    (command,) = re.findall(r"^ExecStart=(.*)", (kit / "kinegrove@.service").read_text(), re.MULTILINE)
    command = command.replace("/opt/kinegrove", str(kit)).replace("%i", "door")
    extras = [f"--{name}=127.0.0.1:{free_port()}" for name in ("mqtt", "metrics", "preview")]
    done = subprocess.run([*command.split(), *extras], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "timestamp" in json.loads(done.stdout.splitlines()[0])
