import pytest

from kinegrove._cli.run_settings import gather
from kinegrove.firmware_runner.sources.links import Trouble
from kinegrove.firmware_runner.sources.webcams import is_webcam
from kinegrove.firmware_runner.sources.webcams.choice import Device, Mode, Webcam, nearest


@pytest.mark.parametrize("name", ["0", "FaceTime HD Camera", "USB2.0 HD UVC WebCam", "Cam 2.0", "UVC (046d:0825)"])
def test_a_name_is_a_webcam_unless_a_file_has_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_webcam(name, by_name=True)
    (tmp_path / name).touch()
    assert not is_webcam(name, by_name=True)


@pytest.mark.parametrize("name", ["-", "", "my clip.mp4", "a.264", "clips/a", "C:\\a", "rtsp://host", "me:word@host"])
def test_paths_and_addresses_are_no_webcams(name):
    assert not is_webcam(name, by_name=True)


def test_the_nearest_size_is_taken_at_the_rate_nearest_to_30():
    modes = [Mode(1280, 720, 10), Mode(1280, 720, 60), Mode(1280, 720, 25), Mode(1920, 1080, 30), Mode(800, 600, 5)]
    assert nearest(modes, (640, 480)) == (1280, 720, 25)
    assert nearest(modes, (800, 600)) == (800, 600, 5)
    assert nearest([Mode(0, 0, 0)], (640, 480)) is None


def test_a_name_is_taken_as_it_is_typed():
    phone = Device(1, "Zoe\u0308\u2019s iPhone Camera")
    assert Webcam("zoë's iphone camera ", None)._choose([Device(0, "Lid"), phone]) == phone


def test_two_of_one_name_need_a_number():
    with pytest.raises(Trouble, match="Give a number: 0 or 2"):
        Webcam("C270", None)._choose([Device(0, "C270", "a"), Device(1, "Lid", "b"), Device(2, "C270", "c")])


@pytest.mark.parametrize(("mine", "twin", "replugged"), [("a", "b", "a"), ("a", "b", "c"), ("", "", "")])
def test_no_other_camera_is_filmed_while_the_chosen_one_is_away(mine, twin, replugged):
    camera = Webcam("0", None)
    camera._choose([Device(0, "C270", mine), Device(1, "C270", twin), Device(2, "Lid")])
    with pytest.raises(Trouble, match="is not connected"):
        camera._choose([Device(0, "C270", twin), Device(1, "Lid")])
    back = Device(0, "C270", replugged)
    assert camera._choose([back, Device(1, "C270", twin), Device(2, "Lid")]) == back


def test_a_name_in_a_settings_file_is_no_path_unless_such_a_file_lies_beside_it(tmp_path):
    (settings := tmp_path / "a.toml").write_text('source = "Integrated Camera"')
    assert gather(settings, {}).source == "Integrated Camera"
    (tmp_path / "Integrated Camera").touch()
    assert gather(settings, {}).source == str(tmp_path / "Integrated Camera")
