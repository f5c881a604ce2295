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


class Page:
    """What a user sees of a page and does to it. `pointer` is "touch" or "mouse"."""

    def __init__(self, send, url, pointer="touch"):
        self.send, self.pointer = send, pointer
        send("url", {"url": url})

    def run(self, script, *arguments):
        return self.send("execute/sync", {"script": f"return {script}", "args": arguments})

    def text(self, selector):
        return self.run("document.querySelector(arguments[0]).textContent", selector)

    def colour(self, x, y):
        """Red, green and blue, at these shares of the canvas's size."""
        pixel = f"c.getContext('2d').getImageData({x} * c.width, {y} * c.height, 1, 1).data"
        return self.run(f"(c => [...{pixel}])(document.querySelector('canvas'))")[:3]

    def resize(self, width, height):
        phone = self.pointer == "touch"  # A laptop's screen is plain, as every pixel is drawn by the processor.
        screen = {"width": width, "height": height, "deviceScaleFactor": 2 if phone else 1, "mobile": phone}
        self.send("goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": screen})
        wait_for(lambda: self.run("innerWidth") == width)

    def drag(self, selector, *places):
        """Presses at the first of `places`, which are shares of the element's size, and lets go at the last."""
        find = "document.querySelector(arguments[0])"
        box = self.run(f"{find}.scrollIntoView({{block: 'nearest'}}), {find}.getBoundingClientRect()", selector)
        points = [(round(box["x"] + x * box["width"]), round(box["y"] + y * box["height"])) for x, y in places]
        first, *rest = ({"type": "pointerMove", "x": x, "y": y, "duration": 0} for x, y in points)
        steps = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        source = {"type": "pointer", "id": self.pointer, "parameters": {"pointerType": self.pointer}, "actions": steps}
        self.send("actions", {"actions": [source]})

    def tap(self, selector, place=(0.5, 0.5)):
        self.drag(selector, place)

    def press(self, keys):
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("actions", {"actions": [{"type": "key", "id": "keys", "actions": steps}]})

    def type(self, selector, text):
        """Replaces a field's text, and presses Enter."""
        (element,) = self.send("element", {"using": "css selector", "value": selector}).values()
        self.send(f"element/{element}/value", {"text": f"\ue009a\ue000{text}\ue007"})
