import json
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinegrove import InputError, Pipeline
from kinegrove._cli.run_options import OPTIONS, RunOptions
from kinegrove._cli.run_settings import gather
from kinegrove.edge.tasks import ACTION, TASKS
from tests.scenes import scene
from tests.videos import write_video


def from_text(folder, text, **flags):
    (folder / "run.toml").write_text(text, encoding="utf-8")
    return gather(folder / "run.toml", flags)


def test_a_no_break_space_is_kept_in_a_path_and_plain_in_a_name(tmp_path):
    assert from_text(tmp_path, 'name = "front\xa0door"', source="0").name == "front door"
    assert from_text(tmp_path, 'source = "9.41\u202fAM.mov"').source == str(tmp_path / "9.41\u202fAM.mov")


@pytest.mark.parametrize("text", ["a0" * 32, " ".join(["A0"] * 32), "sha256 Fingerprint=" + ":".join(["A0"] * 32)])
def test_a_fingerprint_is_read_as_tools_show_it(tmp_path, text):
    assert from_text(tmp_path, f'fingerprint = "{text}"', source="0").fingerprint == "a0" * 32


def test_every_option_has_a_flag_and_a_key():
    assert {each.name for each in fields(RunOptions)} == {"source", *OPTIONS}


def test_a_file_gives_what_flags_would_and_flags_overrule_it(tmp_path):
    text = """\ufeffsource = 0
    model = "m.kgb"
    tasks = ["action", "pose"]
    roi = [10, 0, 200, 100]
    size = "320x240"
    max_fps = 15
    metrics = 9100
    output = "-"
    events_only = true
    """
    assert from_text(tmp_path, text, max_fps=20.0, loop=None) == RunOptions(
        "0",
        tmp_path / "m.kgb",
        ["action", "pose"],
        roi=(10, 0, 200, 100),
        size=(320, 240),
        max_fps=20,
        metrics="9100",
        events_only=True,
    )


@pytest.mark.parametrize("source", ["-", "/dev/video0", "rtsp://a:b@camera//stream", "clips/a.mp4"])
def test_only_a_relative_file_is_sought_beside_the_settings(tmp_path, source):
    expected = str(tmp_path / source) if source.startswith("clips") else source
    assert from_text(tmp_path, f'source = "{source}"').source == expected


def test_the_kits_example_is_valid_with_every_line_in_use(tmp_path):
    text = (Path(__file__).parents[2] / "export/kit/example.toml").read_text()
    lines = [line.removeprefix("# ") for line in text.splitlines() if " = " in line]
    assert from_text(tmp_path, "\n".join(lines)).preview == "8080"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Name a SOURCE"),
        ("max-fps = 3", "Did you mean 'max_fps'"),
        ("max_fps = 0", "max_fps: '0' is not a number from 1"),
        ('threshold = "high"', "threshold: 'high' is not a number"),
        ("roi = [0.1, 0.1, 0.9, 0.9]", "in whole pixels"),
        ('fingerprint = "hunter2"', "64 hex digits"),
        ('loop = "yes"', "true or false"),
        ('model = "C:\\new\\m.kgb"', "not valid TOML.*single quotes"),
        ('model = "C:\\new\\todo.kgb"', "single quotes"),
        ('mqtt_password = "hunter2"', "KINEGROVE_MQTT_PASSWORD"),
        ('[mqtt]\npassword = "hunter2"', "mqtt must be"),
        ('source = ["rtsp://a:hunter2@camera"]', "source must be"),
    ],
)
def test_a_fault_is_named_and_a_password_is_not(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        from_text(tmp_path, text)
    assert "hunter2" not in str(caught.value)


@given(
    st.sampled_from(["source", *OPTIONS]),
    st.recursive(st.booleans() | st.integers() | st.text("~/0a,x.-\n\0") | st.floats(), st.lists, max_leaves=5),
)
def test_any_value_is_refused_or_read(tmp_path_factory, key, value):
    with suppress(InputError):
        options = from_text(tmp_path_factory.getbasetemp(), f"{key} = {json.dumps(value)}", source="0")
        assert options.source == "0"


@pytest.mark.parametrize(
    "words",
    [
        "run a.mp4 {}",
        "run --config {}",
        "run a.mp4 --model {}",
        "run a.mp4 --metrics {}",
        "inspect {}",
        "run a.mp4 --mqtt-password hunter2",
    ],
)
def test_a_misplaced_password_is_not_repeated(cli, words):
    code, _, error = cli(*words.format("rtsp://me:hunter2@127.0.0.1/").split())
    assert (code, "hunter2" in error) == (2, False)


def test_a_region_a_cap_and_events_only_work_on_a_file(cli, bundle, tmp_path):
    frames = zip(scene("sweep", 75, seed=9), scene("bounce", 75, seed=9), strict=True)
    video = write_video(tmp_path / "two.mkv", map(np.hstack, frames))
    for roi, label in (("0,0,160,120", "sweep"), ("160,0,320,120", "bounce")):
        code, out, error = cli("run", video, "--model", bundle, "--roi", roi, "--max-fps", 15, "--events-only")
        lines = [(line["label"], line["state"]) for line in map(json.loads, out.splitlines())]
        assert (code, lines) == (0, [(label, "start"), (label, "end")])
        assert "45 frames, 0 dropped, 30 skipped" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rotate-mb", 1], "is for cameras"),
        (["--tasks", "pose", "--events-only"], "is for actions and visits"),
        (["--tasks", "pose", "--sensitivity", 0], "--sensitivity is for actions"),
        (["--roi", "0,0,900,100"], "outside the 160x120 picture"),
    ],
)
def test_an_option_that_cannot_work_costs_no_file(cli, clips, tmp_path, options, message):
    (tmp_path / "results.jsonl").write_text(earlier := '{"type": "event", "time": 1, "label": "wave"}\n')
    code, _, error = cli("run", clips.parent / "sweep/0.mp4", "-o", tmp_path / "results.jsonl", *options)
    assert (code, message in error, (tmp_path / "results.jsonl").read_text()) == (2, True, earlier)


def test_sensitivity_reaches_the_recogniser_from_a_flag_a_file_and_python(cli, bundle, clips, tmp_path, monkeypatch):
    def runner(model, **options):
        given.add(options["sensitivity"])
        return ACTION.runner(model, **options)

    given, words = set(), ("run", clips.parent / "sweep/0.mp4", "--model", bundle)
    monkeypatch.setitem(TASKS, "action", replace(ACTION, runner=runner))
    (tmp_path / "run.toml").write_text("sensitivity = 1")
    assert cli(*words, "--sensitivity", 0)[0] == cli(*words, "--config", tmp_path / "run.toml")[0] == 0
    Pipeline(bundle, sensitivity=0.8)
    assert given == {0, 1, 0.8}
    assert "'50' is not a number from 0 to 1" in cli(*words, "--sensitivity", 50)[2]
    with pytest.raises(InputError, match="sensitivity is 50"):
        Pipeline(bundle, sensitivity=50)
