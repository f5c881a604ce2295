"""RTSPS and HTTPS cameras."""

import re
import ssl
from collections.abc import Iterator
from urllib.parse import SplitResult, urljoin, urlsplit

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources.certificates import Trust
from kinegrove.firmware_runner.sources.links import Arrival, Trouble
from kinegrove.firmware_runner.sources.network import NetworkCamera, explain
from kinegrove.firmware_runner.sources.tunnel import Redirect, Tunnel
from kinegrove.firmware_runner.video.address import shown_address

PORTS = {"rtsps": 322, "https": 443}
MOST_REDIRECTS = 5


class EncryptedCamera(NetworkCamera):
    """FFmpeg reads it as a plain camera at the near end of a `Tunnel`. `fingerprint` is that of `Trust`."""

    def __init__(self, source: str, fingerprint: str | None) -> None:
        super().__init__(source)
        self._trust = Trust(fingerprint)
        # The log-in is kept apart, since `urlsplit` refuses some characters that a password may hold.
        self._login = "".join(re.findall(r"^\w+://([^/?@]*@)", self._url))
        self._address = _resolve("", self._url.replace(self._login, "", 1))

    def read(self) -> Iterator[Arrival]:
        address = self._address
        for _ in range(1 + MOST_REDIRECTS):
            with Tunnel((address.hostname or "", address.port or PORTS[address.scheme]), self._trust) as tunnel:
                try:
                    yield from self._stream(
                        self._near_end(address, tunnel), {"headers": f"Host: {_place(address)}\r\n"}
                    )
                except Trouble:
                    if tunnel.fault is None:
                        raise
            if tunnel.fault is None:  # It was told to close.
                return
            if not isinstance(tunnel.fault, Redirect):
                raise self._explain(tunnel.fault, address)
            address = _resolve(address.geturl(), tunnel.fault.location)
        raise Trouble("it redirects without end. Check the path.")

    def _near_end(self, address: SplitResult, tunnel: Tunnel) -> str:
        login = self._login if address.hostname == self._address.hostname else ""
        return address._replace(scheme=address.scheme[:-1], netloc=f"{login}127.0.0.1:{tunnel.port}").geturl()

    def _explain(self, fault: Trouble | OSError, address: SplitResult) -> Trouble:
        if isinstance(fault, ssl.SSLError):
            return Trouble(f"no TLS connection can be made ({fault.reason}). Check the scheme and the port.")
        if isinstance(fault, OSError):
            return explain(fault, rtsp=False)
        if _place(address) == _place(self._address):
            return fault
        other = shown_address(address.geturl())
        return Trouble(f"it redirects to {other}, whose certificate is not trusted. Give that address.", curable=False)


def _place(address: SplitResult) -> str:
    return address.netloc.rpartition("@")[2]


def _resolve(base: str, location: str) -> SplitResult:
    try:
        address = urlsplit(urljoin(base, location))
        valid = address.hostname and address.hostname.encode("idna") and address.port != 0
    except ValueError:
        valid = False
    if not valid or address.scheme not in PORTS:
        raise InputError(
            f"it leads to {shown_address(location)}, which is malformed or has no TLS, and was sent no password. "
            "Check the address."
        )
    return address
