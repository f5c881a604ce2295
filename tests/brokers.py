"""A real MQTT broker on loopback that can be killed, frozen and restarted, and a subscriber that outlasts that."""

import getpass
import json
import secrets
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tests.programs import free_port, program, wait_for

# A restart forgets all but what was saved when a subscriber joined, so its session is there before any publisher is.
# Without limits or delays, a message has left for the subscriber by the time that its publisher gets the receipt.
SETTINGS = """
user {user}
persistence true
persistence_location {folder}/
autosave_interval 0
queue_qos0_messages true
max_queued_messages 0
max_inflight_messages 0
set_tcp_nodelay true
allow_anonymous true
listener {port} 127.0.0.1
"""


class Broker:
    """A context manager. `settings` are more lines of mosquitto.conf, and `folder` gets its files and its log."""

    def __init__(self, folder, settings=""):
        self._program, self._folder, self.port = program("mosquitto"), Path(folder), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._process, self._subscribers = None, []
        self._folder.mkdir(parents=True, exist_ok=True)
        text = SETTINGS.format(user=getpass.getuser(), folder=self._folder.absolute(), port=self.port) + settings
        (self._folder / "mosquitto.conf").write_text(text + "\n")

    def __enter__(self):
        self.restart()
        return self

    def __exit__(self, *_):
        self.kill()
        for subscriber in self._subscribers:
            subscriber.close()

    def restart(self):
        """Kill it if it runs, and start it on the same port. Returns once its subscribers are back."""
        self.kill()
        with (self._folder / "mosquitto.log").open("ab") as log:
            command = [self._program, "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(self._listens)
            wait_for(lambda: all(subscriber.connected for subscriber in self._subscribers))
        except BaseException:
            self.kill()
            raise

    def kill(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None
            wait_for(lambda: not any(subscriber.connected for subscriber in self._subscribers))

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def subscribe(self, topics="#", qos=0):
        """A `Subscriber` that lasts as long as this broker. At QoS 0 it gets no repeats but the publisher's."""
        self._subscribers.append(subscriber := Subscriber(self.port, topics, qos))
        saved = self._folder / "mosquitto.db"
        saved.unlink(missing_ok=True)
        self._process.send_signal(signal.SIGUSR1)
        wait_for(saved.exists)
        return subscriber

    def retained(self, topics="#"):
        """Payloads by topic, as a newcomer gets them."""
        newcomer = Subscriber(self.port, topics, lasting=False)
        newcomer.catch_up()
        newcomer.close()
        return {message.topic: message.payload for message in newcomer.messages if message.retain}

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "mosquitto.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Subscriber:
    """Keeps paho's `messages` in the order of delivery. Each has `timestamp`, by `time.monotonic`."""

    def __init__(self, port, topics, qos=0, lasting=True):
        self.messages, self.connected = [], False
        subscribed = threading.Event()
        client = self._client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(8), clean_session=not lasting)
        client.on_connect = lambda *_: setattr(self, "connected", True)
        client.on_disconnect = lambda *_: setattr(self, "connected", False)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.reconnect_delay_set(0.05, 0.05)
        client.connect("127.0.0.1", port, keepalive=3600)  # It must sit out a freeze.
        client.loop_start()
        client.subscribe(topics, qos)
        wait_for(subscribed.is_set)

    def publish(self, topic, payload, retain=False):
        wait_for(self._client.publish(topic, payload, qos=1, retain=retain).is_published)

    def catch_up(self):
        """Wait for all that the broker has sent so far, which comes before its receipt for one more message."""
        self.publish("catch-up", b"")

    def payloads(self, topics):
        return [message.payload for message in self.messages[:] if topic_matches_sub(topics, message.topic)]

    def events(self):
        """The runner's events in the order of first delivery, without QoS 1 repeats."""
        return list({event["id"]: event for event in map(json.loads, self.payloads("kinegrove/+/events"))}.values())

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
