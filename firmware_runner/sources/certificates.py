"""Makes TLS connections to a camera, and gives out only those whose certificate is trusted."""

import asyncio
import hashlib
import ssl

from kinegrove.firmware_runner.sources.links import Trouble

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

LEGACY_SERVER_CONNECT = 0x4  # OpenSSL's option, which Python names from 3.12 on.


class Trust:
    """In the one certificate that has the SHA-256 `fingerprint` (lower-case hex), whatever its names and dates.

    Without one, in any that the system's authorities have signed for the host.
    """

    def __init__(self, fingerprint: str | None) -> None:
        self._fingerprint = fingerprint
        self._unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._unchecked.check_hostname, self._unchecked.verify_mode = False, ssl.CERT_NONE
        # Cameras stay in use for longer than their versions of TLS and their sizes of key.
        self._unchecked.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        self._unchecked.options |= LEGACY_SERVER_CONNECT
        self._unchecked.set_ciphers("DEFAULT:@SECLEVEL=0")
        self._checked = None if fingerprint else ssl.create_default_context()

    async def connect(self, host: str, port: int) -> Streams:
        """Raises `Trouble` for a certificate that is not trusted, having sent nothing but the handshake."""
        fault = "has changed, or is not the one named by --fingerprint"
        if self._checked:
            try:
                return await asyncio.open_connection(host, port, ssl=self._checked)
            except (ssl.SSLError, ConnectionResetError) as error:
                fault = f"is not trusted ({getattr(error, 'verify_message', 'its TLS is outdated').rstrip('.')})"
        reader, writer = await asyncio.open_connection(host, port, ssl=self._unchecked)
        found = hashlib.sha256(writer.get_extra_info("ssl_object").getpeercert(binary_form=True)).hexdigest()
        if found == self._fingerprint:
            return reader, writer
        writer.transport.abort()
        raise Trouble(
            f"its certificate {fault}, so it was sent no password. If this is your camera, trust it with "
            f'--fingerprint {found} or, in a settings file, fingerprint = "{found}".',
            curable=False,
        )
