"""The processes behind `tests.cameras`: `python -m tests.camera_servers ROLE SETTINGS`, with the settings in JSON."""

import base64
import hashlib
import json
import math
import os
import re
import socket
import ssl
import struct
import sys
import threading
import time
from contextlib import suppress
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import av
import numpy as np

from tests.camera_frames import encoder, h264_options, jpegs, mjpeg, picture, with_thumbnail


def _ticks(rate):
    """Frame numbers as they fall due. As with a sensor, those that were missed are not made up."""
    while True:
        tick = int(time.monotonic() * rate) + 1
        time.sleep(max(tick / rate - time.monotonic(), 0))
        yield tick


class Guard:
    """Checks log-ins. `offers` are `Basic` and digest algorithms, in the order in which they are offered.

    A nonce is good for `uses` requests, and is then called stale, if the camera `tells`.
    """

    def __init__(self, login, offers=("Basic",), qop=True, uses=math.inf, tells=True):
        self._login, self._offers, self._qop, self._uses, self._tells = login, offers, qop, uses, tells
        self._nonce, self._used = os.urandom(8).hex(), 0

    def demands(self, method, target, given):
        """The WWW-Authenticate values with which to refuse the request, if any."""
        if not self._login:
            return []
        fields = {key: a or b for key, a, b in re.findall(r'(\w+)=(?:"([^"]*)"|([^, ]*))', given or "")}
        basic = "Basic " + base64.b64encode(":".join(self._login).encode()).decode()
        right = ("Basic" in self._offers and given == basic) or self._is_right(method, target, fields)
        if right and fields.get("nonce", self._nonce) == self._nonce:
            self._used += 1
            if self._used >= self._uses:
                self._nonce, self._used = os.urandom(8).hex(), 0
            return []
        stale = right and self._tells
        if given and not stale:
            _note("failure")
        more = ', qop="auth"' * self._qop + ", stale=true" * stale
        digest = f'Digest realm="IP Camera(1, 2)", nonce="{self._nonce}"{more}, algorithm='
        return ['Basic realm="camera"' if offer == "Basic" else digest + offer for offer in self._offers]

    def _is_right(self, method, target, fields):
        if fields.get("algorithm") not in self._offers or fields["uri"] != target:
            return False

        def hashed(text):
            return hashlib.new(fields["algorithm"].replace("-", ""), text.encode()).hexdigest()

        secret = hashed(f"{self._login[0]}:IP Camera(1, 2):{self._login[1]}")
        middle = f"{fields['nonce']}:{fields['nc']}:{fields['cnonce']}:auth" if self._qop else fields["nonce"]
        return fields["response"] == hashed(f"{secret}:{middle}:{hashed(f'{method}:{target}')}")


def _note(what):
    with Path("heard").open("a") as file:
        file.write(f"{time.monotonic()} {what}\n")


def _listen(server, keys):
    if keys:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*keys)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print("ready", flush=True)
    server.serve_forever()


def _serve(images, port, rate, login, keys, style="plain", delay=0, **guarding):
    frames, guard = jpegs(images), Guard(login, **guarding)
    files = {
        "/": ("text/html", b'<html><img src="/stream"></html>'),
        "/clip.mjpeg": ("video/x-motion-jpeg", b"".join(frames[:1] * 9)),
        "/clip.avi": ("video/avi", b"RIFF\0\0\0\0AVI " + frames[0]),
    }

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def answer(self, status, headers=(), body=b""):
            self.send_response(status)
            for name, value in [*headers, ("Content-Length", len(body))]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            path = self.path.partition("?")[0]
            with suppress(OSError):
                if demands := guard.demands("GET", self.path, self.headers["Authorization"]):
                    _note("401")
                    self.answer(401, [("WWW-Authenticate", each) for each in demands])
                elif path in files:
                    self.answer(200, [("Content-Type", files[path][0])], files[path][1])
                elif path != "/stream":
                    self.answer(404)
                elif style == "snapshot":
                    _note("asked")
                    time.sleep(delay)
                    frame = with_thumbnail(frames[int(time.monotonic() * rate) % len(frames)], frames[0])
                    _note("answered")
                    self.answer(200, [("Content-Type", "image/jpeg")], frame)
                else:
                    time.sleep(delay)
                    for data in mjpeg(style, (frames[tick % len(frames)] for tick in _ticks(rate))):
                        self.wfile.write(data)

    _listen(ThreadingHTTPServer(("127.0.0.1", port), Handler), keys)


def _rtp(images, rate):
    """H.264 in RTP packets (RFC 6184), as they fall due."""
    context, sequence = encoder("libx264", images[0], rate, g="5"), 0
    for tick in _ticks(rate):
        (packet,) = context.encode(picture(images[tick % len(images)], tick))
        units = [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]]
        for place, unit in enumerate(units, 1):
            starts = range(1, len(unit), 1200)
            marks = [(at == 1) << 7 | (at == starts[-1]) << 6 | unit[0] & 31 for at in starts]
            parts = [
                bytes([unit[0] & 224 | 28, mark]) + unit[at : at + 1200] for at, mark in zip(starts, marks, strict=True)
            ]
            for part in parts if len(parts) > 1 else [unit]:
                last, sequence = place == len(units) and part in (unit, parts[-1]), (sequence + 1) % 2**16
                yield struct.pack(">BBHII", 128, last << 7 | 96, sequence, tick * 90000 // rate % 2**32, 1) + part


def _play(images, port, rate, login, keys, tcp="works", slow="", delay=0, timeout=60, **guarding):
    guard = Guard(login, **guarding)
    description = b"v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"

    class Handler(StreamRequestHandler):
        def handle(self):
            self.viewer, self.writing = None, threading.Lock()
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as self.datagrams:
                self.datagrams.bind(("127.0.0.1", 0))
                while (line := self.rfile.readline().decode()) and self.take(*line.split()[:2]):
                    pass

        def take(self, method, target):
            headers = parse_headers(self.rfile)
            status, lines, body = 200, [f"Session: 1;timeout={timeout}"] * (method != "DESCRIBE"), b""
            _note(f"{method} {target} {headers['Transport'] or ''}")
            if method == "OPTIONS":
                lines = ["Public: DESCRIBE, SETUP, PLAY, TEARDOWN, GET_PARAMETER"]
            elif demands := guard.demands(method, target, headers["Authorization"]):
                status, lines = 401, [f"WWW-Authenticate: {each}" for each in demands]
            elif method == "DESCRIBE":
                time.sleep(delay * (slow == method))
                lines, body = ["Content-Type: application/sdp"], description
            elif method == "SETUP":
                if ports := re.search(r"client_port=(\d+)-\d+", headers["Transport"]):
                    self.viewer, own = ("127.0.0.1", int(ports[1])), self.datagrams.getsockname()[1]
                    lines.append(f"Transport: RTP/AVP;unicast;{ports[0]};server_port={own}-{own}")
                elif tcp == "hangs up":
                    return False
                elif isinstance(tcp, int):
                    status = tcp
                else:
                    lines.append(f"Transport: RTP/AVP{'/TCP' * (tcp != 'udp')};unicast;interleaved=0-1")
            lines = [f"RTSP/1.0 {status} So", f"CSeq: {headers['CSeq']}", f"Content-Length: {len(body)}", *lines]
            with self.writing:
                self.wfile.write("\r\n".join([*lines, "", ""]).encode() + body)
            if (method, status) == ("PLAY", 200) and (self.viewer or tcp == "works"):
                threading.Thread(target=self.send, daemon=True).start()
            return method != "TEARDOWN"

        def send(self):
            time.sleep(delay * (slow == "video"))
            with suppress(OSError, ValueError):
                for packet in _rtp(images, rate):
                    if self.viewer:
                        self.datagrams.sendto(packet, self.viewer)
                    else:
                        with self.writing:
                            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    ThreadingTCPServer.allow_reuse_address = True
    _listen(ThreadingTCPServer(("127.0.0.1", port), Handler), keys)


def _publish(images, port, rate, key_interval, transport):
    announced = False
    while True:  # A server that was frozen may drop its publisher as it thaws.
        url, options = f"rtsp://127.0.0.1:{port}/stream", {"rtsp_transport": transport}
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
    os.chdir(Path(arguments["images"].filename).parent)
    {"serve": _serve, "play": _play, "publish": _publish}[sys.argv[1]](**arguments)
