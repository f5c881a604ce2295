"""A stand-in for FFmpeg's dshow input, which logs in the same pieces and refuses what that refuses."""

import errno

import av
import av.logging
import pytest
from av.container import Flags

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources import opening
from kinegrove.firmware_runner.sources.webcams import dshow
from kinegrove.firmware_runner.video.decoder import open_container
from tests.camera_frames import number, numbered
from tests.programs import wait_for
from tests.videos import write_video

LID, USB = r"@device_pnp_\\?\usb#vid_1#{65e8}\global", r"@device_pnp_\\?\usb#vid_2#{65e8}\global"
MODES = [
    ("pixel_format=yuyv422", "640x480", 30),
    ("pixel_format=yuyv422", "1280x720", 10),
    ("vcodec=mjpeg", "1280x720", 30),
]


def log(*pieces):
    for piece in pieces:
        av.logging.log(av.logging.INFO, "dshow", piece)


class Stream:
    """Has no frame ready at every other read, and then falls silent or is lost."""

    def __init__(self, path, ending):
        self._file, self._ending, self._ready = open_container(f"file:{path}"), ending, True
        self.flags = 0

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()

    def demux(self):
        assert self.flags & Flags.non_block.value
        self._ready = not self._ready
        if not self._ready:
            av.error.err_check(-errno.EAGAIN)
        if not (packet := next(self._file.demux())).size:
            av.error.err_check(-self._ending)
        yield packet


class DirectShow:
    def __init__(self, path):
        self.path, self.opened, self.busy, self.ending = path, [], False, errno.EIO
        self.cameras = {USB: 'Caméra "HD": 1', LID: "Integrated Camera"}

    def open(self, url, format, options):
        assert format == "dshow"
        if "list_devices" in options:
            log('"Idle Virtual Camera"', " (none)", "\n", '  Alternative name "@device_sw_1"\n')
            for identity, name in self.cameras.items():
                log(
                    f'"{name}"',
                    *([" (none)"] if self.busy else [" (video", ")"]),
                    "\n",
                    f'  Alternative name "{identity}"\n',
                )
            log('"Microphone"', " (audio", ")", "\n", '  Alternative name "@device_cm_1"\n')
        elif "list_options" in options:
            for kind, size, rate in MODES:
                log(f"  {kind}", f"  min s={size} fps=5 max s={size} fps={rate}", "\n")
        elif not self.busy and url.removeprefix("video=") in self.cameras:
            size, rate = options["video_size"], float(options.get("framerate", 5))
            for kind in (kind for kind, own, most in MODES if own == size and 5 <= rate <= most):
                self.opened.append((url, kind, size))
                return Stream(self.path, self.ending)
        av.error.err_check(-errno.EIO)


@pytest.fixture
def system(tmp_path, monkeypatch):
    system = DirectShow(write_video(tmp_path / "a.nut", numbered(5), codec="rawvideo", pix_fmt="yuyv422"))
    monkeypatch.setattr(dshow, "open_container", system.open)
    monkeypatch.setattr(opening, "webcam", dshow.DirectShowCamera)
    return system


@pytest.mark.parametrize(
    ("name", "size", "opened"),
    [
        ("0", None, (f"video={USB}", "pixel_format=yuyv422", "640x480")),
        ('caméra "hd": 1', (600, 400), (f"video={USB}", "pixel_format=yuyv422", "640x480")),
        ("Integrated Camera", (1280, 720), (f"video={LID}", "vcodec=mjpeg", "1280x720")),
    ],
)
def test_a_camera_is_read_in_a_mode_that_it_has(watch, system, name, size, opened):
    source = watch(name, size=size)
    assert [number(source.take(30).image) for _ in range(5)] == [0, 1, 2, 3, 4]
    assert system.opened[0] == opened


def test_a_wrong_camera_lists_those_there_are(watch, system):
    with pytest.raises(InputError, match=r"""^camera 2: .* name: 0 "Caméra "HD": 1", 1 "Integrated Camera"\.$"""):
        watch("2").take(30)


def test_a_camera_that_will_not_start_names_both_causes(watch, system):
    system.busy = True
    with pytest.raises(InputError, match=r"other program.*Privacy"):
        watch("0").take(30)


@pytest.mark.parametrize("ending", [errno.EIO, errno.EAGAIN])
def test_the_same_camera_comes_back_after_it_was_lost_or_fell_silent(watch, system, monkeypatch, ending):
    monkeypatch.setattr(dshow, "SILENCE", 0.3)
    system.ending, source = ending, watch("0")
    assert source.take(30)
    name = system.cameras.pop(USB)
    wait_for(lambda: source.take(0.1) is None and "is not connected" in source.trouble)
    system.cameras = {**system.cameras, USB: name}
    assert source.take(30).after_gap
    assert {url for url, _, _ in system.opened} == {f"video={USB}"}
