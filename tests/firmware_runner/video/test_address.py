from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.address import PASSWORD_VARIABLE, full_address, is_address, shown_address

MARK = "Zq"  # No host, scheme or message holds it.
secrets = st.lists(st.text("@/#?:&=%[]\\ .-1aé", max_size=3), min_size=1, max_size=4).map(
    lambda parts: MARK.join(["", *parts, ""])
)
places = st.sampled_from(["camera", "camera.local:8554", "127.0.0.1", "127.0.0.1:554", "[::1]:80"])
tails = st.sampled_from(["", "/", "/live/1", "/cam?channel=1&subtype=0"])
FORMS = [
    "rtsp://admin:{secret}@{place}{tail}",
    "http://{place}/video?user=admin&password={secret}",
    "http://admin:{secret}@{place}/video?key={secret}",
    "rtsp://{place}/user=admin&password={secret}&channel=1",
    "rtmp://admin:{secret}@{place}{tail}",
    "rtsp:/admin:{secret}@{place}{tail}",
    "rtsp//admin:{secret}@{place}{tail}",
    "admin:{secret}@{place}{tail}",
    "{place}/video?password={secret}",
]


@settings(max_examples=600)
@given(st.sampled_from(FORMS), secrets, places, tails)
@example(FORMS[0], "Zq@Zq/Zq", "camera", "/live")
@example(FORMS[0], "Zq@Zq?Zq=Zq", "camera", "/live")
@example(FORMS[1], "Zq@Zq", "camera:80", "")
def test_no_part_of_a_secret_is_shown(form, secret, place, tail):
    address = form.format(secret=secret, place=place, tail=tail)
    for source in (address, str(Path(address))):
        assert is_address(source)
        assert MARK not in shown_address(source)
        try:
            full_address(source)
        except InputError as error:
            assert MARK not in str(error)


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1), places, tails, st.booleans())
def test_any_password_reaches_the_camera_as_it_was(password, place, tail, in_address):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD_VARIABLE, "other" if in_address else password)
        login = f"admin:{quote(password, safe='')}" if in_address else "admin"
        found, _, rest = full_address(f"rtsp://{login}@{place}{tail}").removeprefix("rtsp://").partition("@")
    assert (unquote(found), rest) == (f"admin:{password}", place + tail)
    assert not set(found) & set("/?# \r\n")


@given(st.text("@/#?:&a1 ", min_size=1, max_size=8), places, tails)
def test_a_password_needs_no_escapes(password, place, tail):
    parts = urlsplit(full_address(f"RTSP://admin:{password}@{place}{tail}"))
    assert (parts.username, unquote(parts.password), parts.netloc.rpartition("@")[2]) == ("admin", password, place)


@pytest.mark.parametrize(
    "address",
    ["http://camera/a@b", "http://camera:80/video?user=me@example.org", "rtsp://me:pw@127.0.0.1:554/stream@2"],
)
def test_an_at_sign_after_a_clear_host_stays_in_the_path(address):
    assert full_address(address) == address


def test_the_host_is_shown_and_the_password_of_the_environment_needs_a_user(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "secret")
    assert shown_address("rtsp://admin:p@ss/w#r?d@camera:554/token?x=1") == "rtsp://camera:554"
    assert full_address("http://camera/video") == "http://camera/video"


@pytest.mark.parametrize("address", ["rtsp://", "rtsp:/camera", "http://camera:port/", "http://camera:70000/"])
def test_malformed_addresses_are_refused(address):
    with pytest.raises(InputError, match="malformed"):
        full_address(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1:554/stream", "127.0.0.1", "//127.0.0.1/live", "[::1]:554/live", "camera:8554", "camera.local/1"),
        *("admin@127.0.0.1:554", "admin@camera/live", "a:b@c"),
    ],
)
def test_an_address_without_a_scheme_is_told_so(address):
    assert is_address(address)
    with pytest.raises(InputError, match="lacks a scheme"):
        full_address(address)


def test_a_file_is_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("127.0.0.1").mkdir()
    for missing in ("127.0.0.1/a.mp4", "127.0.0.2.mp4", "12:30/a.mp4", "clip@2x.mp4", "C:1", "clips/a.mp4"):
        assert not is_address(missing)
    (tmp_path / "12:30@door.mp4").touch()
    assert not is_address(str(tmp_path / "12:30@door.mp4"))
    assert not is_address("missing.mp4")
