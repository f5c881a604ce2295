import socket
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks import web_server
from kinegrove.firmware_runner.sinks.addresses import Address
from kinegrove.firmware_runner.sinks.web_server import MOST_CONNECTIONS, WebServer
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
