"""A thread that keeps a connection to an MQTT broker, and says when it has none."""

import math
import socket
import ssl
import threading
from time import monotonic

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sinks.addresses import PASSWORD_VARIABLE, BrokerAccess
from kinegrove.firmware_runner.sinks.mqtt.session import QUEUE_EVENTS, Outbox, Session, Topics

# All in seconds. A silent broker is given up after two keep-alives, which leaves time to be back within ten.
KEEP_ALIVE, CONNECT_TIMEOUT = 4, 4.0
FIRST_RETRY, LONGEST_RETRY = 0.25, 2.0
REFUSED_RETRY = 60.0  # A broker may ban an address that keeps failing to log in.
TURN, CLOSING = 0.05, 2.0

DOWN = f"cannot be reached. Trying again, with up to {QUEUE_EVENTS} events kept."
UNTRUSTED = "has a certificate that is not trusted. Use the name on it, and name its authority's file in SSL_CERT_FILE."
REFUSED = f"refused the login. Give a user as mqtt://USER@HOST, and the password in {PASSWORD_VARIABLE}."
CONNECTED = "is connected."


class Link:
    """Starts at once. Each connection has a new paho client, whose own queue could not drop its oldest events."""

    def __init__(self, access: BrokerAccess, client_id: str, topics: Topics, outbox: Outbox) -> None:
        self._access, self._client_id, self._topics, self._outbox = access, client_id, topics, outbox
        self._tls = ssl.create_default_context() if access.tls else None
        self._said, self._deadline, self._closing = "", math.inf, threading.Event()
        self._thread = threading.Thread(target=self._keep, name="mqtt", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Deliver what is waiting and sign off, or give up after `CLOSING`."""
        self._deadline = monotonic() + CLOSING
        self._closing.set()
        self._thread.join(CLOSING + 4 * TURN)  # Looking up a name cannot be interrupted.
        if waiting := len(self._outbox):
            say(f"MQTT: events that {self._access.address} did not get: {waiting}.")

    def _keep(self) -> None:
        delay = FIRST_RETRY
        while True:
            session, was_closing = Session(self._topics, self._outbox), self._closing.is_set()
            try:
                self._converse(session)
            except ssl.SSLCertVerificationError as error:
                self._tell(UNTRUSTED, error.verify_message)
            except Exception as error:  # paho raises all sorts at what is not MQTT, and this thread must outlive it.
                self._tell(DOWN, getattr(error, "strerror", None) or str(error))
            if session.finished or was_closing or monotonic() >= self._deadline:
                return
            delay = FIRST_RETRY if session.working else min(2 * delay, LONGEST_RETRY)
            self._closing.wait(REFUSED_RETRY if self._said == REFUSED else delay)

    def _converse(self, session: Session) -> None:
        access = self._access
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.connect_timeout, client.max_inflight_messages = CONNECT_TIMEOUT, 0
        client.username_pw_set(access.user, access.password)  # type: ignore[arg-type]  # It takes bytes too.
        if self._tls:
            client.tls_set_context(self._tls)
        session.attach(client)
        client.connect(access.address.host, access.address.port, KEEP_ALIVE)
        connection = client.socket()
        assert isinstance(connection, socket.socket)
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not client.loop(TURN):
                if session.working:
                    self._tell(CONNECTED)
                if session.finished:
                    client.disconnect()
                    return
                if monotonic() >= self._deadline:
                    return
                if client.is_connected():
                    session.send(client, self._closing.is_set())
        if session.answer is None:
            self._tell(DOWN, "no answer in MQTT" + ("" if access.tls else "; a port for TLS needs mqtts://"))
        elif session.answer in ("Bad user name or password", "Not authorized"):
            self._tell(REFUSED)
        else:
            self._tell(DOWN, str(session.answer) if session.answer.is_failure else "the connection was lost")

    def _tell(self, state: str, cause: str = "") -> None:
        if state != self._said:
            self._said = state
            say(f"MQTT: {self._access.address} {state}" + (f" Cause: {cause.rstrip('.')}." if cause else ""))
