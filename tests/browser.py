"""A real Chromium, driven through WebDriver on loopback."""

import json
import os
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

from tests.programs import free_port, program, wait_for

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def request(port, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


@contextmanager
def chromium(folder):
    """Sends a WebDriver command to Chromium, which has a phone's screen."""
    port, flags = free_port(), [*FLAGS.split(), "disable-sync", f"user-data-dir={folder}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    screen = {"deviceMetrics": {"width": 390, "height": 800, "pixelRatio": 2}}
    options = {"binary": program("chromium"), "args": flags, "mobileEmulation": screen}

    def send(path, body=None, method="POST"):
        code, text = request(port, method, path, body)
        assert code == 200, text
        return json.loads(text)["value"]

    def is_ready():
        with suppress(ConnectionError):
            return send("/status", method="GET")["ready"]

    with subprocess.Popen([program("chromedriver"), f"--port={port}", "--silent"]) as driver:
        try:
            wait_for(is_ready)
            session = send("/session", {"capabilities": {"alwaysMatch": {"goog:chromeOptions": options}}})["sessionId"]
            yield lambda path, *more: send(f"/session/{session}/{path}", *more)
            send(f"/session/{session}", method="DELETE")
        finally:
            driver.terminate()
