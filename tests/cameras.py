"""Cameras on loopback, each a process of its own that can be killed, frozen and started again on its port.

    with MjpegCamera(folder, images) as camera:      # or RtspCamera, or CheapRtspCamera
        ... camera.url ...
        camera.kill(); camera.restart(); camera.freeze(); camera.thaw()

All play `images` (uint8, BGR or grey, of even sides) in a loop. The one on show at any moment is
`int(time.monotonic() * rate) % len(images)`, so a frame that `numbered` drew tells its own age.
"""

import hashlib
import json
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from tests.programs import free_port, listens, program, wait_for

ROOT = Path(__file__).parents[1]


class Certificate:
    """One that is signed by its own key. Like many a camera's, it has by default expired, and names another host."""

    def __init__(self, path, name="DNS:camera.invalid", days=-1, key="ec -pkeyopt ec_paramgen_curve:P-256"):
        def openssl(words, *more, given=None):
            command = [program("openssl"), *words.split(), *more]
            return subprocess.run(command, input=given, check=True, capture_output=True).stdout

        self.path, self.key = str(path), f"{path}.key"
        request = openssl(f"req -nodes -newkey {key} -subj /CN=camera -addext subjectAltName={name} -keyout", self.key)
        openssl(f"x509 -req -copy_extensions copy -days {days} -key", self.key, "-out", self.path, given=request)
        self.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(Path(path).read_text())).hexdigest()


@contextmanager
def server(answer):
    """Calls `answer(connection)` for each request. Yields the address, and a list that grows with each."""
    requests = []

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(OSError):
                    requests.append(connection.recv(4096))
                    answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", requests
        listener.shutdown(socket.SHUT_RDWR)


class _Camera:
    """`login` is a user name and a password that viewers must give. `url` holds neither."""

    def __init__(self, folder, images, rate=25, *, login=None):
        self.port, self.rate, self.login = free_port(), rate, login
        self._folder = Path(folder).absolute() / f"camera-{self.port}"
        self._folder.mkdir(parents=True)
        self._processes = []
        self.show(images)

    def show(self, images):
        """Play these from the next restart."""
        np.save(self._folder / "new.npy", np.stack(list(images)))
        (self._folder / "new.npy").replace(self._folder / "images.npy")

    def __enter__(self):
        try:
            self.restart()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        while self._processes:
            with self._processes.pop(0) as process:
                process.kill()

    def heard(self, start):
        """When the camera noted each thing that matches `start`, in all its lives. mediamtx notes nothing."""
        (path := self._folder / "heard").touch()
        notes = (line.split(" ", 1) for line in path.read_text().splitlines())
        return [float(when) for when, what in notes if re.match(start, what)]

    def freeze(self):
        self._processes[0].send_signal(signal.SIGSTOP)

    def thaw(self):
        self._processes[0].send_signal(signal.SIGCONT)

    def restart(self):
        """Kill it if it runs, start it, and return once it can be watched."""
        self.kill()
        self._start()

    def _spawn(self, role, **settings):
        settings = {"images": str(self._folder / "images.npy"), "port": self.port, "rate": self.rate, **settings}
        command = [sys.executable, "-m", "tests.camera_servers", role, json.dumps(settings)]
        self._processes.append(subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert self._processes[-1].stdout.readline() == b"ready\n"


class _SmallCamera(_Camera):
    """One of our own servers. `manner` may be changed for the next restart. With a `certificate`, it speaks TLS."""

    def __init__(self, folder, images, rate=25, *, login=None, certificate=None, **manner):
        super().__init__(folder, images, rate, login=login)
        self.certificate, self.manner = certificate, manner

    @property
    def url(self):
        return f"{self.scheme}{'s' if self.certificate else ''}://127.0.0.1:{self.port}/stream"

    def _start(self):
        keys = self.certificate and (self.certificate.path, self.certificate.key)
        self._spawn(self.role, login=self.login, keys=keys, **self.manner)


class MjpegCamera(_SmallCamera):
    """JPEGs over HTTP, in one of the `STYLES`. It also has a page at `/`, and files at `/clip.mjpeg` and `/clip.avi`.

    The style `snapshot` is one picture for each request, after `delay` seconds. `offers` are the kinds of log-in of
    `Guard`.
    """

    scheme, role = "http", "serve"


class CheapRtspCamera(_SmallCamera):
    """H.264 from a small server that has the habits that mediamtx lacks.

    `tcp` is how it takes a SETUP for TCP: `works`, a status, `udp` (answers as if for that), `hangs up` or `silent`.
    It waits `delay` seconds at the step `slow`: `DESCRIBE`, or `video`. `offers` are the kinds of log-in of `Guard`.
    """

    scheme, role = "rtsp", "play"


class RtspCamera(_Camera):
    """H.264 through mediamtx, with a key frame every `key_interval` frames. Freezing stops the server alone.

    With a `certificate`, it is watched through rtsps. With `udp`, it offers only that, and only digest log-in.
    """

    def __init__(self, folder, images, rate=25, *, login=None, key_interval=None, certificate=None, udp=False):
        super().__init__(folder, images, rate, login=login)
        self._key_interval, self.certificate, self._tls_port = key_interval or rate, certificate, free_port()
        self._udp = udp

    @property
    def url(self):
        place = f"rtsps://127.0.0.1:{self._tls_port}" if self.certificate else f"rtsp://127.0.0.1:{self.port}"
        return f"{place}/stream"

    def _start(self):
        user, password = self.login or ("any", "")
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False),
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if self._udp:
            even = self.port - self.port % 2
            settings |= {"rtspTransports": ["udp"], "rtspAuthMethods": ["digest"]}
            settings |= {"rtpAddress": f"127.0.0.1:{even}", "rtcpAddress": f"127.0.0.1:{even + 1}"}
        if self.certificate:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self._tls_port}"}
            settings |= {"rtspServerCert": self.certificate.path, "rtspServerKey": self.certificate.key}
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))
        server = subprocess.Popen([program("mediamtx"), "mediamtx.yml"], cwd=self._folder, stdout=sys.__stderr__)
        self._processes.append(server)
        wait_for(lambda: server.poll() is not None or listens(self.port))
        assert server.poll() is None, "mediamtx did not start"
        self._spawn("publish", key_interval=self._key_interval, transport=settings["rtspTransports"][0])
