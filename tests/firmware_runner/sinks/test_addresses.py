import traceback
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks.addresses import (
    PASSWORD_VARIABLE,
    Address,
    BrokerAccess,
    broker_access,
    listening_address,
)

hosts = st.ip_addresses().map(str) | st.from_regex(r"[a-z0-9_-]{1,20}(\.[a-z]{1,9}){0,2}", fullmatch=True)
addresses = st.builds(Address, hosts, st.integers(1, 65535))


@pytest.fixture(autouse=True, scope="module")
def no_password():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(PASSWORD_VARIABLE, raising=False)
        yield


@given(addresses, st.booleans(), st.text(min_size=1).filter(str.isprintable), st.text(min_size=1))
def test_an_address_is_read_as_it_was_written(address, tls, user, password):
    assert listening_address(str(address), "--preview") == address
    assert listening_address(str(address.port), "--preview") == Address("127.0.0.1", address.port)
    access = broker_access(f"mqtt{'s' * tls}://{quote(user, '')}:{quote(password, '')}@{address}")
    assert access == BrokerAccess(address, tls, user, password.encode())


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("hub", BrokerAccess(Address("hub", 1883), False, None, None)),
        ("[::1]:9", BrokerAccess(Address("::1", 9), False, None, None)),
        ("MQTTS://hub/", BrokerAccess(Address("hub", 8883), True, None, None)),
        ("mqtt://me:a@b/c#d:e?@hub", BrokerAccess(Address("hub", 1883), False, "me", b"a@b/c#d:e?")),
    ],
)
def test_short_forms_and_passwords_that_are_not_escaped(url, expected):
    assert broker_access(url) == expected


def test_the_password_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "a%41")
    assert (broker_access("me@hub").password, broker_access("me:own@hub").password) == (b"a%41", b"own")
    with pytest.raises(InputError, match="needs a user"):
        broker_access("hub")


@pytest.mark.parametrize("text", ["", "0", "65536", "-1", "hub", ":80", "::1:80", "[hub]:80", "a..b:80", "http://a:80"])
def test_a_bad_address_to_listen_on_is_refused(text):
    with pytest.raises(InputError, match=r"--metrics .*PORT or HOST:PORT"):
        listening_address(text, "--metrics")


pieces = st.lists(st.sampled_from([*"@:/[]#%?. \n\0\udcff1", "mqtt://", "http://", "hub"]), max_size=5).map("".join)
SECRET = "hunter2"


@settings(max_examples=400)
@given(pieces, pieces)
@example("mqtt://", "")
@example("mqtt://", "@[hub")
def test_no_address_shows_its_password_or_raises_another_error(before, after):
    try:
        shown = repr(broker_access(f"{before}me:{SECRET}{after}"))
    except InputError:
        shown = traceback.format_exc()
    assert SECRET not in shown
