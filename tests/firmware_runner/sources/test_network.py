import gc
import io
import os
import subprocess
import sys
import threading
import time
import traceback

import av
import numpy as np
import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources import decoding, feed, http_camera, links, network, reader, rtsp_camera
from kinegrove.firmware_runner.video.address import PASSWORD_VARIABLE
from tests.camera_frames import STYLES, jpegs, mjpeg, number, numbered
from tests.cameras import MjpegCamera, RtspCamera, server
from tests.programs import free_port, wait_for
from tests.videos import write_video

PASSWORD = "Zq@Zq/Zq#Zq?Zq"  # mediamtx takes few other signs.
MULTIPART = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(reader, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(reader, "LONGEST_PAUSE", 0.05)


def shorten_silence(patch, seconds):
    for module in (decoding, feed, http_camera, links, network, rtsp_camera):
        patch.setattr(module, "SILENCE", seconds)
    patch.setattr(network, "START", seconds)


def frames_of(source, count):
    return [wait_for(lambda: source.take(1)) for _ in range(count)]


def wait_for_trouble(source, words):
    wait_for(lambda: source.take(0.05) is None and words in source.trouble)


def after_gap(source):
    return wait_for(lambda: (frame := source.take(1)) and frame.after_gap and frame)


@pytest.fixture(params=["http", "rtsp"])
def make_camera(request, tmp_path):
    def make(**options):
        if request.param == "http":
            return MjpegCamera(tmp_path, numbered(1000), 50, **options)
        return RtspCamera(tmp_path, numbered(1000), 50, key_interval=5, **options)

    return make


def test_a_camera_may_start_late_die_and_come_back_at_another_size(make_camera, watch, capsys):
    camera = make_camera()
    source = watch(camera.url)
    wait_for_trouble(source, "refused the connection")
    with camera:
        frames = frames_of(source, 10)
        assert (frames[0].time, frames[0].after_gap, source.connected, source.reconnects) == (0, False, True, 0)
        assert all(0 < step < 500 for step in np.diff([number(frame.image) for frame in frames]) % 1000)
        assert frames[-1].timestamp == pytest.approx(time.time(), abs=30)
        assert capsys.readouterr().err.count("refused the connection") == 1
        camera.kill()
        wait_for_trouble(source, "refused the connection")
        camera.show(numbered(10, 320, 128))
        camera.restart()
        frame = after_gap(source)
    assert frame.image.shape == (128, 320)
    assert frame.time - frames[0].time == pytest.approx(frame.timestamp - frames[0].timestamp, abs=2)
    assert (source.connected, source.reconnects, source.ended) == (True, 1, False)
    lost, back = capsys.readouterr().err.splitlines()
    assert "closed the stream" in lost
    assert back.endswith("pictures are coming again.")


def test_a_frozen_camera_times_out_and_comes_back(make_camera, watch, monkeypatch):
    shorten_silence(monkeypatch, 1.0)
    attempts, connect = [], network.NetworkCamera.connect
    monkeypatch.setattr(network.NetworkCamera, "connect", lambda *given: attempts.append(given) or connect(*given))
    with make_camera() as camera:
        source = watch(camera.url)
        frames_of(source, 1)
        camera.freeze()
        attempts.clear()
        wait_for_trouble(source, "no picture has come")
        wait_for(lambda: attempts)
        camera.thaw()
        after_gap(source)
        assert source.connected


def test_passwords_work_and_are_never_said(make_camera, watch, monkeypatch, capfd):
    with make_camera(login=("admin", PASSWORD.replace("/", "").replace("?", ""))) as camera:
        password = camera.login[1]
        frames_of(watch(camera.url.replace("//", f"//admin:{password}@")), 1)
        monkeypatch.setenv(PASSWORD_VARIABLE, password)
        frames_of(watch(camera.url.replace("//", "//admin@")), 1)
        source = watch(camera.url.replace("//", f"//admin:{PASSWORD}@") + "?key=Zq")
        with pytest.raises(InputError, match="refused the user name or password") as caught:
            frames_of(source, 1)
    said = "".join([*traceback.format_exception(caught.value, limit=0), repr(caught.value.__context__)])
    assert "Zq" not in said + "".join(capfd.readouterr())


def test_http_faults_name_their_fix(tmp_path, watch, capsys):
    with MjpegCamera(tmp_path, numbered(4), login=("admin", PASSWORD + " é:%")) as camera:
        address = f"http://admin:{camera.login[1]}@127.0.0.1:{camera.port}"
        for path, cause in (("/", "a page, not a video"), ("/clip.mjpeg", "a file"), ("/clip.avi", "a file")):
            with pytest.raises(InputError, match=f"^http://127.0.0.1:{camera.port}: this is {cause}"):
                frames_of(watch(address + path), 1)
        source = watch(address + "/other")
        wait_for_trouble(source, "(404)")
        assert source.take(0.3) is None
        assert capsys.readouterr().err.count("(404)") == 1
        source.close()

        source = watch(address + "/stream")
        frames_of(source, 1)
        camera.login = ("admin", "changed")
        camera.restart()
        wait_for_trouble(source, "refused the user name")


def part(data):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(data), data)


def nothing(connection):
    connection.recv(1)


def endless(connection, chunk):
    while True:
        connection.sendall(chunk)
        time.sleep(0.02)


def only_headers(connection):
    connection.sendall(MULTIPART)
    nothing(connection)


def rubbish(connection):
    connection.sendall(MULTIPART)
    endless(connection, part(b"x" * 3000))


def only_sound(connection):
    connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    data = io.BytesIO()
    with av.open(data, "w", format="mpegts") as container:
        video, sound = container.add_stream("mpeg2video"), container.add_stream("mp2", rate=48000)
        video.codec_context.width = video.codec_context.height = 64
        for index in range(50):
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 2304), np.int16), "s16", "stereo")
            samples.sample_rate, samples.pts = 48000, index * 1152
            container.mux(sound.encode(samples))
    endless(connection, data.getvalue())


@pytest.mark.parametrize(
    ("scheme", "answer"),
    [("rtsp", nothing), ("https", nothing), ("http", only_headers), ("http", rubbish), ("http", only_sound)],
)
def test_a_server_without_pictures_is_tried_again(watch, monkeypatch, capsys, scheme, answer):
    shorten_silence(monkeypatch, 0.3)
    with server(answer) as (place, requests):
        source = watch(f"{scheme}://{place}/")
        wait_for(lambda: source.take(0.05) is None and len(requests) > 2)
        source.close()
    assert capsys.readouterr().err.count("no picture has come") == 1


@pytest.mark.parametrize("style", STYLES)
def test_every_way_to_write_mjpeg_gives_each_picture_without_waiting_for_the_next(watch, style):
    def answer(connection):
        connection.sendall(b"".join(mjpeg(style, jpegs(numbered(20)))))
        nothing(connection)

    with server(answer) as (place, requests):
        frames = frames_of(watch(f"http://{place}/a b/é?c=d"), 20)
        assert [(number(frame.image), frame.image.shape) for frame in frames] == [(n, (64, 160)) for n in range(20)]
        assert [request.split()[1] for request in requests] == [b"/a%20b/%C3%A9?c=d"]


def test_a_container_is_read_over_http(tmp_path, watch):
    video = write_video(tmp_path / "a.ts", [np.dstack([image] * 3) for image in numbered(40)]).read_bytes()
    with server(lambda connection: connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + video)) as (place, _):
        assert [number(frame.image) for frame in frames_of(watch(f"http://{place}/"), 20)] == list(range(20))


@pytest.mark.parametrize(("scheme", "other"), [("http", "RTSP"), ("rtsp", "HTTP")])
def test_the_wrong_protocol_is_named(watch, scheme, other):
    with server(lambda connection: connection.sendall(f"{other}/1.0 400 No\r\n\r\n".encode())) as (place, _):
        wait_for_trouble(watch(f"{scheme}://{place}/"), f"does not answer in {scheme.upper()}")


def test_reconnecting_leaves_no_thread_file_or_decoder_behind(watch):
    stream = MULTIPART + b"".join(map(part, jpegs(numbered(8))))

    def held():
        return sum(type(each) is links.Connection for each in gc.get_objects())

    with server(lambda connection: connection.sendall(stream)) as (place, _):
        gc.collect()
        before = held(), threading.active_count(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
        gc.disable()  # A decoder that waited for the collector would hold its pictures for long.
        try:
            source = watch(f"http://{place}/")
            wait_for(lambda: [*iter(lambda: source.take(0), None)] and source.reconnects >= 50, 60)
            after = held(), threading.active_count(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
        finally:
            gc.enable()
        source.close()
    assert all(np.subtract(after, before) <= (20, 1, 3))


def test_the_process_exits_cleanly_while_a_camera_is_silent():
    code = (
        "import atexit, sys, threading; atexit.register(lambda: print(threading.active_count()))\n"
        "from kinegrove.firmware_runner.sources.opening import live_source\n"
        "source = live_source(sys.argv[1], grey=True, patience=0)\n"
        "source.open(); source.take(0.2); source.close()"
    )
    with server(nothing) as (place, _):
        done = subprocess.run([sys.executable, "-c", code, f"rtsp://{place}/"], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")


def test_a_redirect_cannot_reach_a_file(tmp_path, watch):
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpegs(numbered(8))))
    redirect = f"HTTP/1.0 302 Found\r\nLocation: file://{tmp_path}/a.mjpeg\r\n\r\n".encode()
    with server(lambda connection: connection.sendall(redirect)) as (place, requests):
        source = watch(f"http://{place}/")
        while len(requests) < 3:
            assert source.take(0.05) is None


def test_an_unsupported_scheme_is_refused(watch):
    with pytest.raises(InputError, match=r"^rtmp://127.0.0.1:\d+: this kind of address is not supported"):
        watch(f"rtmp://me:secret@127.0.0.1:{free_port()}/live")
