import socket
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks import web_server
from kinegrove.firmware_runner.sinks.addresses import Address
from kinegrove.firmware_runner.sinks.web_server import MOST_BODY_BYTES, MOST_CONNECTIONS, WebServer
from tests.programs import free_port, wait_for


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(web_server, "POLL_SECONDS", 0.02)


def serve(address, **options):
    return closing(WebServer(address, "--flag", {"/": lambda: ("text/plain", b"hello")}, **options))


def status(address, path="/", **headers):
    with closing(HTTPConnection(address.host, address.port)) as connection, suppress(ConnectionError):
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_port_is_refused_while_it_is_taken_and_free_at_once_after(host, capfd):
    if host == "::1":
        try:
            socket.create_server((host, 0), family=socket.AF_INET6).close()
        except OSError:
            host = "localhost"  # This machine has no IPv6.
    address = Address(host, free_port())
    for _ in range(2):
        with serve(address):
            assert (status(address, "/?a"), status(address, "/other")) == (200, 404)
            with pytest.raises(InputError, match=r"--flag .*Choose another port"):
                serve(address)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("private", [True, False])
def test_a_private_server_on_loopback_answers_only_to_local_names(private):
    with serve(address := Address("127.0.0.1", free_port()), private=private):
        assert {status(address, Host=host) for host in ("LocalHost:9", "127.0.0.1", "[::1]:80")} == {200}
        foreign = "camera.example", "localhost.example:80", "127.0.0.1.example", ""
        assert {status(address, Host=host) for host in foreign} == {403 if private else 200}


@contextmanager
def changeable():
    """The server, a function that posts to it as its own page would, and the changes that it took."""

    def change(given):
        if given == "bad":
            raise InputError("That is bad.")
        taken.append(given)
        return "text/plain", b"taken"

    def post(body=b"[1]", path="/it", method="POST", **other):
        headers = {"Origin": f"http://{address}", "Content-Type": "application/json; charset=utf-8"} | other
        with closing(HTTPConnection(address.host, address.port)) as connection:
            connection.request(method, path, body, {name: value for name, value in headers.items() if value})
            reply = connection.getresponse()
            return reply.status, reply.read()

    address, taken = Address("127.0.0.1", free_port()), []
    with serve(address, private=True, changes={"/it": change}) as server:
        yield server, post, taken


def test_a_change_is_json_from_the_servers_own_page():
    with changeable() as (server, post, taken):
        for origin in (None, "null", "http://camera.example", "http://127.0.0.1:1", "http://127.0.0.1"):
            assert post(Origin=origin)[0] == 403
        assert post(Host="camera.example", Origin="http://camera.example")[0] == 403
        for kind in (None, "text/plain", "application/x-www-form-urlencoded"):
            assert post(**{"Content-Type": kind})[0] == 415
        assert {post(body) for body in (b"", b"{", b"\xff", b"[" * 100_000)} == {(400, b"The change is not JSON.")}
        assert [post(None, **{"Content-Length": str(n)})[0] for n in (MOST_BODY_BYTES + 1, -1)] == [413, 411]
        assert [post(None, method=method)[0] for method in ("GET", "PUT", "OPTIONS")] == [404, 501, 501]
        assert (post(path="/")[0], post(b'"bad"'), taken) == (404, (400, b"That is bad."), [])
        assert (post(), taken, server.key) == ((200, b"taken"), [[1]], "")


def test_beyond_loopback_a_change_needs_the_key_and_a_look_does_not(monkeypatch):
    monkeypatch.setattr(web_server, "_is_loopback", lambda host: False)
    with changeable() as (server, post, taken), changeable() as (other, _, _):
        named = {"Host": "board.local:8000", "Origin": "http://board.local:8000"}
        assert post(None, "/", "GET", **named) == (200, b"hello")
        for given in (None, "Bearer ", "Bearer \xe9", f"Bearer {other.key}", f"Bearer {server.key[:-1]}"):
            assert post(Authorization=given, **named)[0] == 401
        assert (post(Authorization=f"Bearer {server.key}", Origin="http://camera.example")[0], taken) == (403, [])
        assert (post(Authorization=f"Bearer {server.key}", **named)[0], taken) == (200, [[1]])


def test_connections_are_capped(monkeypatch):
    monkeypatch.setattr(web_server, "CONNECTION_SECONDS", 600)
    with serve(address := Address("127.0.0.1", free_port())):
        with ExitStack() as silent:
            for _ in range(MOST_CONNECTIONS):
                silent.enter_context(socket.create_connection((address.host, address.port)))
            assert status(address) is None
        wait_for(lambda: status(address) == 200)


def test_a_client_that_trickles_is_hung_up_on(monkeypatch):
    def is_cut_off():
        try:
            client.send(b"G")
        except OSError:
            return True

    monkeypatch.setattr(web_server, "CONNECTION_SECONDS", 0.2)
    with serve(Address("127.0.0.1", port := free_port())), socket.create_connection(("127.0.0.1", port)) as client:
        wait_for(is_cut_off)
