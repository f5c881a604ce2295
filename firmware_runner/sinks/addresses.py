"""Reads the network addresses that users give to sinks."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from kinegrove.edge.errors import InputError

PASSWORD_VARIABLE = "KINEGROVE_MQTT_PASSWORD"
MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class BrokerAccess:
    address: Address
    tls: bool
    user: str | None
    password: bytes | None = field(repr=False)


def listening_address(text: str, flag: str) -> Address:
    """From PORT or HOST:PORT. Without a host, only this machine can connect."""
    address = _address(text if ":" in text else f"127.0.0.1:{text}", 0)
    if address is None:
        raise InputError(f"{flag} {text}: give PORT or HOST:PORT, such as 8000, 0.0.0.0:8000 or [::1]:8000.")
    return address


def broker_access(url: str) -> BrokerAccess:
    """From [mqtt[s]://][user[:password]@]host[:port]. No error quotes `url`, as any part of it may be a password."""
    written = re.match(r"(\w+)://", url)
    scheme, rest = (written[1].lower(), url[written.end() :]) if written else ("mqtt", url)
    login, _, place = rest.rpartition("@")
    address = _address(place.removesuffix("/"), MQTT_PORTS[scheme]) if scheme in MQTT_PORTS else None
    user_bytes, _, password = (unquote_to_bytes(part) for part in login.encode(errors="replace").partition(b":"))
    user = user_bytes.decode(errors="replace")
    password = password or os.fsencode(os.environ.get(PASSWORD_VARIABLE, ""))
    if address is None or not user.isprintable() or max(len(user_bytes), len(password)) >= 1 << 14:
        raise InputError("--mqtt: the address cannot be read. Write it as mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT].")
    if password and not user:
        raise InputError(f"--mqtt: a password needs a user. Write mqtt://USER@HOST, or unset {PASSWORD_VARIABLE}.")
    return BrokerAccess(address, scheme == "mqtts", user or None, password or None)


def _address(text: str, default_port: int) -> Address | None:
    parts = re.fullmatch(r"(?:\[(.+)\]|([\w.-]+))(?::([0-9]{1,5}))?", text)
    if parts is None:
        return None
    host, port = parts[1] or parts[2], int(parts[3] or default_port)
    try:
        if parts[1]:
            ipaddress.IPv6Address(host)
        host.encode("idna")
    except ValueError:
        return None
    return Address(host, port) if 0 < port < 1 << 16 else None
