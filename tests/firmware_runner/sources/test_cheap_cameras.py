"""Cameras that are polled, offer only UDP, start slowly, or want a digest log-in."""

import socket
import threading
import time

import numpy as np
import pytest

from kinegrove import read_frames
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.record import recorder
from kinegrove.firmware_runner.sources import decoding, feed, http_camera, links, network, reader, rtsp_camera
from kinegrove.firmware_runner.sources.login import Login
from kinegrove.firmware_runner.sources.tunnel import Tunnel
from kinegrove.firmware_runner.sources.wire import Wire
from kinegrove.firmware_runner.video.replay.reel import Reel
from tests.camera_frames import jpegs, number, numbered
from tests.cameras import Certificate, CheapRtspCamera, MjpegCamera, RtspCamera, server
from tests.programs import wait_for

LOGIN = "me", "Zq:é%41"
IMAGES = numbered(1000, 80, 16)


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(reader, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(reader, "LONGEST_PAUSE", 0.05)
    monkeypatch.setattr(http_camera, "POLL_RATE", 40)
    monkeypatch.setenv("KINEGROVE_CAMERA_PASSWORD", LOGIN[1])


@pytest.fixture
def impatient(monkeypatch):
    for module in (decoding, feed, http_camera, links, network, rtsp_camera):
        monkeypatch.setattr(module, "SILENCE", 0.4)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls") / "own")


def address(camera, user="me"):
    return camera.url.replace("//", f"//{user}@")


def frames_of(source, count):
    return [wait_for(lambda: source.take(1)) for _ in range(count)]


def until(source, condition):
    wait_for(lambda: [source.take(0.02)] and condition())


@pytest.mark.parametrize(
    ("kind", "manner"),
    [
        (MjpegCamera, {"style": "esp32", "offers": ["SHA-256"], "certificate": True}),
        (MjpegCamera, {"style": "snapshot", "offers": ["SHA-256", "MD5"], "uses": 3, "certificate": True}),
        (CheapRtspCamera, {"tcp": 461, "offers": ["MD5", "SHA-256"], "qop": False}),
        (CheapRtspCamera, {"offers": ["Basic", "SHA-256"], "uses": 1, "certificate": True}),
    ],
)
def test_each_kind_comes_back_and_keeps_video_for_clips(tmp_path, watch, own, capfd, kind, manner):
    trust = {"fingerprint": own.fingerprint} if "certificate" in manner else {}
    with kind(tmp_path, IMAGES, 50, login=LOGIN, **manner | {"certificate": own if trust else None}) as camera:
        source = watch(address(camera), reel=(reel := Reel()), **trust)
        frames = frames_of(source, 8)
        assert all(np.diff([number(frame.image) for frame in frames]) % 1000 < 500)
        reel.settle()
        assert [reel.copied[index].time for index in range(6)] == [frame.time for frame in frames[:6]]
        camera.restart()
        until(source, lambda: source.reconnects == 1)
        assert not camera.heard("failure")
        assert len(camera.heard("SETUP.*TCP")) == 1 or "tcp" not in manner  # UDP is remembered.
        source.close()
        wait_for(lambda: kind is MjpegCamera or trust or camera.heard(f"TEARDOWN {camera.url}"))
        with pytest.raises(InputError, match="refused the user name or password") as caught:
            frames_of(watch(address(camera, "me:Zq"), **trust), 1)
        assert len(camera.heard("failure")) == 1
    assert "Zq" not in str(caught.value) + "".join(capfd.readouterr())


def test_polling_keeps_to_its_rate_with_true_times(tmp_path, watch, capsys):
    with MjpegCamera(tmp_path, IMAGES, 100, style="snapshot", login=LOGIN, offers=["MD5"]) as camera:
        frames = frames_of(source := watch(address(camera), max_fps=10), 7)
    asked = camera.heard("asked")
    assert asked[-1] - asked[1] > (len(asked) - 3) / 10 and len(camera.heard("401")) == 1
    # Each picture was taken after its answer was begun, and before the next request.
    for frame, answered, following in zip(frames[1:], camera.heard("answered")[1:], asked[2:], strict=False):
        assert answered - asked[1] - 0.002 < frame.time < following - asked[0] + 0.002
    assert capsys.readouterr().err.count("asked for 10 a second at most") == 1 and "RTSP stream" in source.rate_fix


def test_a_slow_camera_is_left_to_rest_and_that_is_no_outage(tmp_path, watch, impatient):
    with MjpegCamera(tmp_path, IMAGES, style="snapshot", delay=0.3) as camera:
        source = watch(camera.url)
        frames = frames_of(source, 3)
    assert min(np.subtract(camera.heard("asked")[1:3], camera.heard("answered")[:2])) > 0.29
    assert (source.reconnects, [frame.after_gap for frame in frames]) == (0, [False] * 3)


def test_a_snapshot_that_is_cut_short_is_passed_over(watch):
    def answer(connection):
        (jpeg,) = jpegs([IMAGES[len(requests)]])
        jpeg = jpeg[: len(jpeg) // 2] if len(requests) % 3 == 0 else jpeg
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(jpeg), jpeg))

    with server(answer) as (place, requests):
        frames = frames_of(source := watch(f"http://{place}/"), 4)
    assert ([number(frame.image) for frame in frames], source.reconnects) == ([1, 2, 4, 5], 0)


def test_a_nonce_that_runs_out_unannounced_fails_once(tmp_path, watch):
    with MjpegCamera(tmp_path, IMAGES, style="snapshot", login=LOGIN, offers=["MD5"], uses=1, tells=False) as camera:
        frames_of(source := watch(address(camera)), 5)
    assert (len(camera.heard("failure")), source.reconnects) == (1, 0)


def test_a_password_changed_while_polling_stays_under_five_failures_in_a_day(watch, monkeypatch):
    monkeypatch.setattr(reader, "LOGIN_PAUSES", (0, 0, 0, 1000))
    logins = []

    def answer(connection):
        signed = b"Authorization" in requests[-1]
        logins.extend([requests[-1]] * signed)
        if signed and len(logins) == 1:
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + jpegs(IMAGES[:1])[0])
        else:
            connection.sendall(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Digest nonce=%d\r\n\r\n" % len(requests))

    with server(answer) as (place, requests):
        until(source := watch(f"http://me@{place}/"), lambda: len(logins) >= 1 + 4)
        assert (source.take(0.2), len(logins)) == (None, 1 + 4)


@pytest.mark.parametrize("tcp", [500, "udp", "hangs up", "silent"])
def test_other_ways_to_lack_tcp(tmp_path, watch, monkeypatch, tcp):
    monkeypatch.setattr(network, "START", 0.6 if tcp == "silent" else 30)
    with CheapRtspCamera(tmp_path, IMAGES, 50, tcp=tcp) as camera:
        frames_of(watch(camera.url), 2)
        assert camera.heard("SETUP.*client_port")


def test_mediamtx_with_only_udp_and_digest(tmp_path, watch):
    with RtspCamera(tmp_path, IMAGES, 50, key_interval=5, login=("me", "Zq"), udp=True) as camera:
        assert len({number(frame.image) for frame in frames_of(watch(address(camera, "me:Zq")), 5)}) == 5


def test_rtsps_never_asks_for_udp(tmp_path, watch, own):
    with CheapRtspCamera(tmp_path, IMAGES, tcp=461, certificate=own) as camera:
        source = watch(camera.url, fingerprint=own.fingerprint)
        until(source, lambda: len(camera.heard("SETUP")) > 2 and "UDP would not be encrypted" in source.trouble)
        assert not camera.heard("SETUP.*(UDP|client_port)")


@pytest.mark.parametrize(
    ("kind", "manner"),
    [(CheapRtspCamera, {"slow": "DESCRIBE"}), (CheapRtspCamera, {"slow": "video"}), (MjpegCamera, {})],
)
def test_record_waits_for_a_stream_that_starts_slowly(tmp_path, cli, impatient, monkeypatch, kind, manner):
    monkeypatch.setattr(recorder, "GIVE_UP", 0.3)
    with kind(tmp_path, IMAGES, 50, delay=0.7, **manner) as camera:
        flags = "--label", "wave", "-o", tmp_path / "data", "--takes", 1, "--seconds", 0.5, "--countdown", 0
        code, _, err = cli("record", camera.url, *flags)
    assert code == 0 and ("may take 30 s" in err) == bool(manner), err
    assert len(list(read_frames(*(tmp_path / "data/wave").iterdir()))) > 2


def test_a_slow_start_is_no_hang_and_can_be_left(tmp_path, watch, impatient):
    with CheapRtspCamera(tmp_path, IMAGES, slow="DESCRIBE", delay=600) as camera:
        before, source = set(threading.enumerate()), watch(camera.url)
        until(source, lambda: "may take 30 s" in source.trouble)
        assert not source.stuck and network.START + 2 * 4 < reader.HUNG
        source.close()
        wait_for(lambda: set(threading.enumerate()) <= before, network.START / 2)


def test_the_tunnel_serves_only_its_secret_and_renews_a_nonce_amid_the_video():
    def connected(first):
        (caller := socket.create_connection(("127.0.0.1", port), 30)).sendall(first.encode())
        return caller

    with socket.create_server(("127.0.0.1", 0)) as listener:
        near, camera = socket.create_connection(listener.getsockname()), listener.accept()[0]
    wire, video = Wire(near, threading.Event(), time.monotonic() + 30), b"$\0\0\x06RTSP/$" + b"junk R" + b"$\0\0\x01a"
    with near, camera, Tunnel(wire, "rtsp://camera/a", Login(LOGIN), lambda: None) as tunnel:
        port = int(tunnel.url.split(":")[2].partition("/")[0])
        with connected(f"PLAY rtsp://127.0.0.1:{port}/ RTSP/1.0\r\nCSeq: 1\r\n\r\n") as other:
            assert other.recv(1) == b""
        with connected(f"PLAY {tunnel.url} RTSP/1.0\r\nCSeq: 7\r\n\r\n") as ffmpeg, ffmpeg.makefile("rb") as passed:
            assert camera.recv(999) == b"PLAY rtsp://camera/a RTSP/1.0\r\nCSeq: 1\r\n\r\n"
            fine = b"RTSP/1.0 200 OK\r\nCSeq: %d\r\n\r\n"
            camera.sendall(fine % 1 + video)
            assert passed.read(len(fine % 7 + video)) == fine % 7 + video
            ffmpeg.sendall(f"OPTIONS {tunnel.url} RTSP/1.0\r\nCSeq: 8\r\n\r\n".encode())
            camera.recv(999)
            for byte in video + b"RTSP/1.0 401 No\r\nCSeq: 2\r\nWWW-Authenticate: Digest nonce=new\r\n\r\n" + video:
                camera.send(bytes([byte]))
            assert b'CSeq: 3\r\nAuthorization: Digest username="me", realm="", nonce="new"' in camera.recv(999)
            camera.sendall(fine % 3)
            assert passed.read(len(2 * video + fine % 8)) == 2 * video + fine % 8
