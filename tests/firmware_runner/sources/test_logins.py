"""Who is sent the password, and how often."""

import base64
import gc
import os
import re
import socket
import ssl
import threading
from contextlib import suppress

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources import reader
from kinegrove.firmware_runner.sources.links import Link
from tests.camera_frames import jpegs, number, numbered
from tests.cameras import Certificate, RtspCamera
from tests.programs import free_port, wait_for

LOGIN = base64.b64encode(b"me:hunter2[")
PARTS = [b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n" % each for each in jpegs(numbered(8))]


class Door:
    """Asks for a log-in in HTTP or RTSP, over TLS if it has a `certificate`, and then gives a little MJPEG.

    `heard` has every request, and `moved` the places to which it redirects paths after the log-in.
    """

    def __init__(self, scheme, certificate=None):
        self.scheme, self.certificate, self.admits, self.old = scheme, certificate, True, False
        self.heard, self.moved, self.calls = [], {}, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.place = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{scheme}://me:hunter2[@{self.place}/stream"
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def logins(self):
        return sum(LOGIN in request for request in self.heard)

    def _serve(self):
        with self.listener, suppress(OSError):
            while True:
                with self.listener.accept()[0] as plain, suppress(OSError), self._secure(plain) as connection:
                    while (request := connection.recv(4096)) and self._answer(connection, request):
                        pass
                self.calls += 1

    def _secure(self, connection):
        if not self.certificate:
            return connection
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if self.old:
            context.maximum_version = ssl.TLSVersion.TLSv1_2
            context.set_ciphers("AES128-SHA:@SECLEVEL=0")
        context.load_cert_chain(self.certificate.path, self.certificate.key)
        return context.wrap_socket(connection, server_side=True)

    def _answer(self, connection, request):
        self.heard.append(request)
        sequence = re.search(rb"CSeq: \d+\r\n", request)
        path = "/" + request.partition(b" ")[2].partition(b" ")[0].rpartition(b"/")[2].decode("latin-1")
        if LOGIN not in request or not self.admits:
            status, header = "401 No", 'WWW-Authenticate: Basic realm="camera"'
        elif sequence and request.startswith(b"OPTIONS"):
            status, header = "200 OK", "Content-Length: 2"
        elif path in self.moved:
            status, header = "302 Found", f"Location: {self.moved[path]}"
        else:
            status, header = "200 OK", "Content-Type: multipart/x-mixed-replace; boundary=frame"
        head = f"{'RTSP' if sequence else 'HTTP'}/1.0 {status}\r\n{header}\r\n".encode()
        body = b"ok" if "Length" in header else b"".join(PARTS) if "multipart" in header else b""
        connection.sendall(head + (sequence[0] if sequence else b"") + b"\r\n" + body)
        return sequence


@pytest.fixture
def door():
    made = []
    yield lambda *arguments: made.append(Door(*arguments)) or made[-1]
    for each in made:
        each.listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls") / "own")


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls") / "valid", "IP:127.0.0.1", days=1)


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(reader, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(reader, "LONGEST_PAUSE", 0.01)


def frame_of(source):
    return wait_for(lambda: source.take(0.05))


def until(source, condition):
    wait_for(lambda: [source.take(0.02)] and condition())


def refusal(source):
    with pytest.raises(InputError) as caught:
        wait_for(lambda: source.take(0.05), 10)
    source.close()
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


def test_a_password_refused_midway_is_left_alone_and_that_is_no_hang(door, watch, monkeypatch, capsys):
    camera = door("http")
    source = watch(camera.url)
    frame_of(source)
    camera.admits = False
    until(source, lambda: "refused the user name or password" in source.trouble)
    monkeypatch.setattr(reader, "HUNG", 0.1)
    logins = camera.logins
    assert (source.take(0.5), camera.logins, source.stuck) == (None, logins, False)
    assert "tried again after 1, 10 and 60 minutes" in capsys.readouterr().err
    threads = threading.active_count()
    source.close()
    wait_for(lambda: threading.active_count() < threads)


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_day_of_refusals_stays_under_five_failures(door, watch, monkeypatch, scheme):
    camera, pauses = door(scheme), []
    camera.admits = False

    class Closing(threading.Event):
        def wait(self, seconds):
            pauses.append((camera.logins, seconds / 60))
            return super().wait(0 if len(pauses) < 5 else None)

    init = Link.__init__
    monkeypatch.setattr(Link, "__init__", lambda self, name: init(self, name) or setattr(self, "closing", Closing()))
    until(watch(camera.url, persists=True), lambda: len(pauses) == 5)
    assert pauses == [(1, 1), (2, 10), (3, 60), (4, 1440), (5, 1440)]


def test_only_pictures_shorten_the_pause_again(door, watch, monkeypatch):
    monkeypatch.setattr(reader, "LOGIN_PAUSES", (0.002, 1000))
    camera = door("http")
    answers, answer = iter([False, True, False, None, False]), camera._answer

    def scripted(connection, request):
        if LOGIN in request:
            camera.admits = next(answers)
            if camera.admits is None:  # It hangs up.
                return camera.heard.append(request)
        return answer(connection, request)

    camera._answer = scripted
    source = watch(camera.url, persists=True)
    until(source, lambda: camera.logins == 5)
    assert (source.take(0.4), camera.logins, source.reconnects) == (None, 5, 0)


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_a_certificate_that_is_not_trusted_is_sent_nothing(door, watch, own, valid, monkeypatch, scheme):
    camera = door(scheme, own)
    assert f"--fingerprint {own.fingerprint} " in refusal(watch(camera.url))
    assert f'fingerprint = "{own.fingerprint}"' in refusal(watch(camera.url, fingerprint=valid.fingerprint))
    monkeypatch.setenv("SSL_CERT_FILE", valid.path)
    camera.certificate = valid
    assert "mismatch" in refusal(watch(camera.url.replace("127.0.0.1", "localhost")))
    assert "has changed" in refusal(watch(camera.url, fingerprint=own.fingerprint))
    assert camera.heard == []


@pytest.mark.parametrize("pinned", [True, False])
def test_a_certificate_that_changes_midway_is_sent_nothing(door, watch, own, valid, monkeypatch, pinned):
    monkeypatch.setenv("SSL_CERT_FILE", valid.path)
    trusted, other = (own, valid) if pinned else (valid, own)
    camera = door("https", trusted)
    source = watch(camera.url, **({"fingerprint": own.fingerprint} if pinned else {}))
    assert number(frame_of(source).image) == 0
    assert f"Host: {camera.place}\r\n".encode() in camera.heard[0]
    camera.certificate = other
    until(source, lambda: other.fingerprint in source.trouble)
    heard, calls = len(camera.heard), camera.calls
    until(source, lambda: camera.calls > calls + 3)
    assert len(camera.heard) == heard
    camera.certificate = trusted
    until(source, lambda: source.connected)


def test_the_connection_that_carries_the_password_is_itself_checked(door, watch, own, valid):
    camera = door("https", own)
    answer = camera._answer
    camera._answer = lambda *arguments: setattr(camera, "certificate", valid) or answer(*arguments)
    assert valid.fingerprint in refusal(watch(camera.url, fingerprint=own.fingerprint))
    assert (len(camera.heard), camera.logins) == (1, 0)


@pytest.mark.parametrize("plain", ["http", "rtsp"])
def test_no_redirect_leads_round_the_check(door, watch, own, valid, monkeypatch, plain):
    monkeypatch.setenv("SSL_CERT_FILE", valid.path)
    camera, stranger, bare = door(f"{plain}s", valid), door(f"{plain}s", own), door(plain)
    for target, message in ((stranger, "whose certificate is not trusted"), (bare, "has no TLS")):
        camera.moved["/stream"] = f"{target.scheme}://{target.place}/stream"
        assert message in refusal(watch(camera.url))
    assert bare.heard == []
    bare.moved["/stream"] = f"{plain}s://{stranger.place}/stream"
    source = watch(bare.url)
    until(source, lambda: stranger.heard or "give its rtsps or https address" in source.trouble)
    assert stranger.heard == []


def test_a_redirect_within_tls_is_followed_and_another_host_gets_no_password(door, watch, own):
    camera, second = door("https", own), door("https", own)
    camera.moved = {"/stream": "next", "/next": f"https://{second.place}/stream", "/loop": "loop"}
    source = watch(camera.url, fingerprint=own.fingerprint)
    frame_of(source)
    source.close()
    source = watch(camera.url.replace("stream", "loop"), fingerprint=own.fingerprint)
    until(source, lambda: "redirects without end" in source.trouble)
    source.close()
    third = door("https", own)
    camera.moved["/stream"] = f"https://{third.place.replace('127.0.0.1', 'localhost')}/stream"
    refusal(watch(camera.url, fingerprint=own.fingerprint))
    assert (bool(third.heard), third.logins) == (True, 0)


def test_an_old_camera_can_be_trusted(door, watch, tmp_path):
    camera = door("https", Certificate(tmp_path / "old", key="rsa:1024"))
    camera.old = True
    frame_of(watch(camera.url, fingerprint=re.search(r"--fingerprint (\w+)", refusal(watch(camera.url)))[1]))


def test_rtsps_is_watched_through_an_outage_but_not_a_change_of_certificate(tmp_path, watch, own, valid):
    with RtspCamera(tmp_path, numbered(1000), 50, login=("me", "hunter2"), key_interval=5, certificate=own) as camera:
        url = camera.url.replace("//", "//me:hunter2@")
        assert own.fingerprint in refusal(watch(url))
        source = watch(url, fingerprint=own.fingerprint)
        assert len({number(frame_of(source).image) for _ in range(10)}) == 10
        camera.certificate = valid
        camera.restart()
        until(source, lambda: valid.fingerprint in source.trouble)
        camera.certificate = own
        camera.restart()
        until(source, lambda: source.connected)


def test_faults_under_tls_name_their_fix(door, watch, own):
    for place, words in ((f"127.0.0.1:{free_port()}", "refused the connection"), (door("http").place, "the scheme")):
        source = watch(f"https://{place}/")
        until(source, lambda: words in source.trouble)  # noqa: B023
    camera = door("https", own)
    camera.admits = False
    assert "password" in refusal(watch(camera.url, fingerprint=own.fingerprint))
    assert camera.logins == 1
    with pytest.raises(InputError, match="--fingerprint is for an rtsps or https address"):
        watch(door("http").url, fingerprint=own.fingerprint)


def test_reconnecting_through_tls_leaves_no_thread_or_file_behind(door, watch, own, capfd):
    camera = door("https", own)
    gc.collect()
    before = threading.active_count(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    gc.disable()
    try:
        source = watch(camera.url, fingerprint=own.fingerprint)
        until(source, lambda: camera.logins > 20)
        source.close()
        wait_for(lambda: threading.active_count() <= before[0])
        assert len(os.listdir("/proc/self/fd")) <= before[1] + 1  # noqa: PTH208
    finally:
        gc.enable()
    assert "Traceback" not in capfd.readouterr().err
