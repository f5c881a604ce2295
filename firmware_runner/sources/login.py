"""Answers a camera's demand for a log-in, in HTTP or RTSP: Basic (RFC 7617) and Digest (RFC 7616).

FFmpeg's own knows only MD5, and heeds only the last digest that is offered. Text here has one character for each byte.
"""

import base64
import os
import re
from collections.abc import Iterable

from kinegrove.firmware_runner.sources.links import LoginRefused, Trouble
from kinegrove.firmware_runner.video.address import PASSWORD_VARIABLE

REFUSED = "it refused the user name or password."
UNKNOWN_KIND = (
    "it asks for a kind of log-in that is not supported, and was sent no password. "
    "In the camera's security settings, set authentication to digest, with MD5 or SHA-256."
)
HASHES = {"MD5": "md5", "SHA256": "sha256", "SHA512256": "sha512_256"}
LONGEST_CHALLENGE = 4096

_WORD = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')

Challenge = dict[str, str]  # Its parameters, and its scheme under "".


class Login:
    """One conversation's state. `account` is a user name and a password.

    `reusable` says whether a challenge may be answered again on a later connection, which saves a request.
    """

    def __init__(self, account: tuple[str, str] | None) -> None:
        self._account, self.reusable = account, True
        self.forget()

    def forget(self) -> None:
        self._challenge: Challenge | None = None
        self._uses = self._failures = 0
        self._proven = self._renewed = False

    def header(self, method: str, target: str) -> str:
        """The line that a request needs, if any."""
        if not (self._challenge and self._account):
            return ""
        if self._challenge[""] == "basic":
            return f"Authorization: Basic {base64.b64encode(':'.join(self._account).encode('latin-1')).decode()}\r\n"
        self._uses += 1
        answer = digest(self._challenge, self._account, method, target, self._uses, os.urandom(8).hex())
        return f"Authorization: Digest {answer}\r\n"

    def accepted(self) -> None:
        """The latest request was not turned away."""
        self._proven, self._renewed, self._failures = True, False, 0

    def _refusal(self) -> str:
        if not self._account:
            return f"{REFUSED} None was given: put USER@ before the host and the password in {PASSWORD_VARIABLE}."
        if not self._account[1]:
            return f"{REFUSED} No password was given: put it in {PASSWORD_VARIABLE}, and start again."
        return f"{REFUSED} Check both, and start again. In an address % is written %25, but not in {PASSWORD_VARIABLE}."

    def challenged(self, headers: Iterable[str]) -> None:
        """Takes the WWW-Authenticate values of a 401. It returns only if the request is worth making again."""
        offers = [challenge for header in headers for challenge in _challenges(header)]
        if not (self._account and offers):
            raise LoginRefused(self._refusal(), curable=False)
        known = [each for each in offers if _is_known_digest(each)] + [each for each in offers if each[""] == "basic"]
        if not known:
            raise Trouble(UNKNOWN_KIND, curable=False)
        if self._challenge:
            stale = known[0].get("stale", "").lower() == "true"
            # Some cameras let a nonce that has worked run out, and do not call it stale.
            replaced = self._proven and known[0].get("nonce") != self._challenge.get("nonce")
            self._failures += not stale
            if self._renewed or not (stale or replaced):
                raise LoginRefused(self._refusal(), curable=False, failures=max(self._failures, 1))
            self._renewed, self.reusable = True, self.reusable and stale
        self._challenge, self._uses, self._proven = known[0], 0, False


def digest(challenge: Challenge, account: tuple[str, str], method: str, target: str, use: int, cnonce: str) -> str:
    """What follows `Digest` in a request that is the `use`th to answer `challenge`."""
    import hashlib  # It loads OpenSSL, which takes 3 MB.

    name, session = _algorithm(challenge)

    def hashed(*parts: str) -> str:
        return hashlib.new(HASHES[name], ":".join(parts).encode("latin-1")).hexdigest()

    (user, password), realm, nonce = account, challenge.get("realm", ""), challenge.get("nonce", "")
    secret = hashed(hashed(user, realm, password), nonce, cnonce) if session else hashed(user, realm, password)
    counted = (f"{use:08x}", cnonce, "auth") if challenge.get("qop") else ()
    response = hashed(secret, nonce, *counted, hashed(method, target))
    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": target, "response": response}
    quoted |= {"opaque": challenge["opaque"]} if challenge.get("opaque") else {}
    quoted |= {"cnonce": cnonce} if counted or session else {}
    fields = ['{}="{}"'.format(key, re.sub(r'["\\]', r"\\\g<0>", value)) for key, value in quoted.items()]
    fields += [f"algorithm={challenge['algorithm']}"] if challenge.get("algorithm") else []
    # The standard has no quotes round `auth`. FFmpeg writes them, and cameras are tested against FFmpeg.
    return ", ".join(fields + (['qop="auth"', f"nc={counted[0]}"] if counted else []))


def _challenges(header: str) -> list[Challenge]:
    found: list[Challenge] = []
    for word, quoted, bare in (
        each.groups() for each in _WORD.finditer(" ".join(header[:LONGEST_CHALLENGE].splitlines()))
    ):
        if quoted is None and bare is None:
            if not found or word.lower() in ("basic", "digest", "bearer", "negotiate", "ntlm"):
                found.append({"": word.lower()})
        elif found:
            found[-1][word.lower()] = bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted)
    return found


def _algorithm(challenge: Challenge) -> tuple[str, bool]:
    name = (challenge.get("algorithm") or "MD5").upper().replace("-", "")
    return name.removesuffix("SESS"), name.endswith("SESS")


def _is_known_digest(challenge: Challenge) -> bool:
    import hashlib

    protections = re.split(r"[\s,]+", challenge.get("qop", "").lower() or "auth")
    known = HASHES.get(_algorithm(challenge)[0]) in hashlib.algorithms_available
    return challenge[""] == "digest" and known and "auth" in protections
