"""Users' labels and names, made fit for other programs. Texts that differ stay different."""

import hashlib
import re
from urllib.parse import quote


def as_text(label: str) -> str:
    """Valid Unicode. A label from a folder name that is not UTF-8 holds surrogates, which strict readers refuse."""
    return label.encode(errors="backslashreplace").decode()


def topic_level(name: str) -> str:
    """One level of an MQTT topic, with %XX for each byte of what brokers reserve or refuse."""
    return "".join(c if c.isprintable() and c not in "/+#%" else quote(c, "", errors="surrogatepass") for c in name)


def identifier(name: str) -> str:
    """ASCII letters, digits and underscores: the readable part of `name`, then a digest of all of it."""
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return "_".join([*re.findall("[A-Za-z0-9]+", name[:32]), digest[:10]])


def jinja_string(text: str) -> str:
    """A literal in which no character can end the string or the template."""
    return "'" + re.sub("[^A-Za-z0-9 _-]", lambda found: f"\\U{ord(found[0]):08x}", text) + "'"
