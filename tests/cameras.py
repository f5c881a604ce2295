"""Cameras on loopback, each a process of its own that can be killed, frozen and started again on its port.

    with MjpegCamera(folder, images) as camera:      # or RtspCamera
        ... camera.url ...
        camera.kill(); camera.restart(); camera.freeze(); camera.thaw()

Both play `images` (uint8, BGR or grey, of even sides) in a loop. The one on show at any moment is
`int(time.monotonic() * rate) % len(images)`, so a frame that `numbered` drew tells its own age.
"""

import base64
import hashlib
import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np

BITS = 10


def numbered(count, width=160, height=64):
    """Grey images that show their index as stripes, which survive compression."""
    bits = np.arange(count)[:, None] >> (np.arange(width) * BITS // width) & 1
    return list(np.repeat((40 + 170 * bits).astype(np.uint8)[:, None], height, axis=1))


def number(image):
    """The index that `numbered` drew."""
    row = image[len(image) // 2].reshape(image.shape[1], -1)[:, 0]
    return sum(int(row[(2 * bit + 1) * len(row) // (2 * BITS)] > 125) << bit for bit in range(BITS))


def encoder(codec, image, rate=25, **options):
    """An encoder that gives each packet at once, unless `options` say otherwise."""
    context = av.CodecContext.create(codec, "w")
    context.height, context.width = image.shape[:2]
    context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    context.time_base, context.framerate, context.thread_count = Fraction(1, rate), Fraction(rate), 1
    context.options = ({"qmax": "3"} if codec == "mjpeg" else h264_options(rate)) | options
    return context


def h264_options(key_interval):
    return {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(key_interval)}


def picture(image, pts=None):
    frame = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "bgr24")
    frame.pts = pts
    return frame


def jpegs(images):
    context = encoder("mjpeg", images[0])
    return [bytes(context.encode(picture(image, index))[0]) for index, image in enumerate(images)]


class Certificate:
    """One that is signed by its own key. Like many a camera's, it has by default expired, and names another host."""

    def __init__(self, path, name="DNS:camera.invalid", days=-1, key="ec -pkeyopt ec_paramgen_curve:P-256"):
        from tests.programs import program

        def openssl(words, *more, given=None):
            command = [program("openssl"), *words.split(), *more]
            return subprocess.run(command, input=given, check=True, capture_output=True).stdout

        self.path, self.key = str(path), f"{path}.key"
        request = openssl(f"req -nodes -newkey {key} -subj /CN=camera -addext subjectAltName={name} -keyout", self.key)
        openssl(f"x509 -req -copy_extensions copy -days {days} -key", self.key, "-out", self.path, given=request)
        self.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(Path(path).read_text())).hexdigest()


class _Camera:
    """`login` is a user name and a password that viewers must give. `url` holds neither."""

    def __init__(self, folder, images, rate=25, *, login=None):
        from tests.programs import free_port  # Not at the top: the cameras' processes do without pytest.

        self.port, self.rate, self.login = free_port(), rate, login
        self._folder = Path(folder) / f"camera-{self.port}"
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
        command = [sys.executable, "-P", __file__, role, json.dumps(settings)]
        self._processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert self._processes[-1].stdout.readline() == b"ready\n"


class MjpegCamera(_Camera):
    """Multipart JPEG over HTTP. It also has a page at `/`, and one picture at `/still.jpg`."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/stream"

    def _start(self):
        self._spawn("serve", login=self.login)


class RtspCamera(_Camera):
    """H.264 through mediamtx, with a key frame every `key_interval` frames. Freezing stops the server alone.

    With a `certificate`, it is watched through rtsps.
    """

    def __init__(self, folder, images, rate=25, *, login=None, key_interval=None, certificate=None):
        from tests.programs import free_port

        super().__init__(folder, images, rate, login=login)
        self._key_interval, self.certificate, self._tls_port = key_interval or rate, certificate, free_port()

    @property
    def url(self):
        place = f"rtsps://127.0.0.1:{self._tls_port}" if self.certificate else f"rtsp://127.0.0.1:{self.port}"
        return f"{place}/stream"

    def _start(self):
        from tests.programs import listens, program, wait_for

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
        if self.certificate:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self._tls_port}"}
            settings |= {"rtspServerCert": self.certificate.path, "rtspServerKey": self.certificate.key}
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))
        server = subprocess.Popen([program("mediamtx"), "mediamtx.yml"], cwd=self._folder, stdout=sys.__stderr__)
        self._processes.append(server)
        wait_for(lambda: server.poll() is not None or listens(self.port))
        assert server.poll() is None, "mediamtx did not start"
        self._spawn("publish", key_interval=self._key_interval)


def _ticks(rate):
    """Frame numbers as they fall due. As with a sensor, those that were missed are not made up."""
    while True:
        tick = int(time.monotonic() * rate) + 1
        time.sleep(max(tick / rate - time.monotonic(), 0))
        yield tick


def _serve(images, port, rate, login):
    frames = jpegs(images)
    secret = login and "Basic " + base64.b64encode(":".join(login).encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, status, headers, body=None):
            self.send_response(status)
            for name, value in (headers | ({} if body is None else {"Content-Length": len(body)})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body or b"")

        def do_GET(self):
            path = self.path.partition("?")[0]
            with suppress(OSError):
                if secret and self.headers["Authorization"] != secret:
                    self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'}, b"")
                elif path == "/":
                    self.answer(200, {"Content-Type": "text/html"}, b'<html><img src="/stream"></html>')
                elif path == "/still.jpg":
                    self.answer(200, {"Content-Type": "image/jpeg"}, frames[0])
                elif path != "/stream":
                    self.answer(404, {}, b"")
                else:
                    self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                    for tick in _ticks(rate):
                        frame = frames[tick % len(frames)]
                        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(frame)
                        self.wfile.write(head + frame + b"\r\n")

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print("ready", flush=True)
    server.serve_forever()


def _publish(images, port, rate, key_interval):
    announced = False
    while True:  # A server that was frozen may drop its publisher as it thaws.
        url, options = f"rtsp://127.0.0.1:{port}/stream", {"rtsp_transport": "tcp"}
        try:
            with av.open(url, "w", format="rtsp", container_options=options) as container:
                stream = container.add_stream("libx264", rate=rate, options=h264_options(key_interval))
                stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
                stream.codec_context.thread_count = 1
                first = None
                for tick in _ticks(rate):
                    first = first or tick
                    container.mux(stream.encode(picture(images[tick % len(images)], tick - first)))
                    if not announced:
                        announced = True
                        print("ready", flush=True)
        except av.FFmpegError:
            if not announced:
                raise
            time.sleep(0.1)


def _leave_with_parent():
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    arguments = json.loads(sys.argv[2])
    arguments["images"] = np.load(arguments["images"], mmap_mode="r")
    {"serve": _serve, "publish": _publish}[sys.argv[1]](**arguments)
