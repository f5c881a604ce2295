"""Brings a broker up to date with an outbox, for as long as one connection lasts."""

import threading
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from kinegrove.firmware_runner.messages import say

QUEUE_EVENTS = 1000
WINDOW = 20  # Messages that may await the broker's receipt before events are held back.
ONLINE, OFFLINE = b"online", b"offline"


@dataclass(frozen=True, slots=True)
class Topics:
    events: str
    availability: str
    discovery: str  # A filter. Retained messages that match it are removed unless the outbox has them.
    birth: str  # ONLINE here asks for the discovery messages again.


class Outbox:
    """What the broker should get. An event stays until its receipt comes, so it outlasts any connection."""

    def __init__(self) -> None:
        self.retained: dict[str, bytes] = {}  # Payloads by topic. It is replaced whole, and only the latest is sent.
        self.held: set[str] = set()  # Topics on which the broker may hold something. For the network's thread alone.
        self._events: deque[bytes] = deque(maxlen=QUEUE_EVENTS)
        self._added, self._overflowing, self._lock = 0, False, threading.Lock()

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: bytes) -> None:
        if len(self) == QUEUE_EVENTS and not self._overflowing:
            self._overflowing = True
            say(f"MQTT: {QUEUE_EVENTS} events are waiting for the broker. From now on, the oldest are dropped.")
        with self._lock:
            self._events.append(event)
            self._added += 1

    def after(self, number: int, most: int) -> list[tuple[int, bytes]]:
        """The waiting events that follow event `number`, with their own numbers. They count from 1."""
        with self._lock:
            gone = self._added - len(self)
            return list(islice(((n, event) for n, event in enumerate(self._events, gone + 1) if n > number), most))

    def confirm(self, number: int) -> None:
        """Forget events up to `number`. A broker gives receipts in order."""
        with self._lock:
            while self._added - len(self) < number:
                self._events.popleft()
            if not self._events:
                self._overflowing = False


class Session:
    """Attach a new client, connect that, and call `send` between turns of its loop."""

    def __init__(self, topics: Topics, outbox: Outbox) -> None:
        self._topics, self._outbox = topics, outbox
        self.answer: ReasonCode | None = None  # To the login.
        self.working = False  # Whether the broker has taken a message.
        self._sent: dict[str, bytes] = {}
        self._last_event = 0
        self._awaited: dict[int, int] = {}  # From a message's id to its event's number, or 0.

    def attach(self, client: Client) -> None:
        client.on_connect, client.on_publish, client.on_message = self._answered, self._confirmed, self._heard
        client.will_set(self._topics.availability, OFFLINE, qos=1, retain=True)

    @property
    def finished(self) -> bool:
        return self._sent.get(self._topics.availability) == OFFLINE and not self._awaited

    def send(self, client: Client, leaving: bool) -> None:
        outbox = self._outbox
        # Availability comes last, so that nobody takes an earlier run's state for this one's.
        wanted = outbox.retained | {self._topics.availability: OFFLINE if leaving and not len(outbox) else ONLINE}
        for topic, payload in (dict.fromkeys(outbox.held.difference(wanted), b"") | wanted).items():
            if self._sent.get(topic) != payload or not payload:
                self._awaited[client.publish(topic, payload, qos=1, retain=True).mid] = 0
        self._sent, outbox.held = wanted, set(wanted)
        for number, event in outbox.after(self._last_event, max(0, WINDOW - len(self._awaited))):
            self._awaited[client.publish(self._topics.events, event, qos=1).mid] = self._last_event = number

    def _answered(self, client: Client, _: Any, __: Any, answer: ReasonCode, ___: Any) -> None:
        self.answer, topics = answer, self._topics
        if not answer.is_failure:
            client.subscribe([(topics.discovery, 0), (topics.birth, 0), (topics.availability, 0)])

    def _confirmed(self, _: Client, __: Any, message_id: int, *___: Any) -> None:
        self.working = True
        self._outbox.confirm(self._awaited.pop(message_id, 0))

    def _heard(self, _: Client, __: Any, message: MQTTMessage) -> None:
        topics, topic = self._topics, message.topic
        if message.retain:
            if topic_matches_sub(topics.discovery, topic):
                self._outbox.held.add(topic)
        elif (topic, message.payload) == (topics.birth, ONLINE):
            self._sent = {key: sent for key, sent in self._sent.items() if not topic_matches_sub(topics.discovery, key)}
        elif (topic, message.payload) == (topics.availability, OFFLINE) and self._sent.get(topic) == ONLINE:
            del self._sent[topic]  # The last will of a run that lost power can come after the next has started.
