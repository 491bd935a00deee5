"""The URL of an MQTT broker: `mqtt[s]://[user:password@]host[:port]`."""

import os
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from tailroom.errors import TailroomError
from tailroom.platform.environment import secret

PASSWORD_VARIABLE = "TAILROOM_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


def endpoint(url: str) -> tuple[str, int]:
    """The broker's host and port. Raises ValueError."""
    parts = urlsplit(url)
    if parts.scheme not in _PORTS or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError("that is not a broker's URL")
    return parts.hostname, parts.port or _PORTS[parts.scheme]


def checked(url: str) -> str:
    """The URL as a relay stores it, with the environment's password. `off` is no broker."""
    if url == "off":
        return ""
    try:
        endpoint(url)
        if "#" in url:
            raise ValueError("a fragment")
    except ValueError:
        raise TailroomError(
            "--mqtt takes mqtt[s]://[user:password@]host[:port], or off; percent-encode the "
            f"password, or put it in {PASSWORD_VARIABLE}",
            "usage",
        ) from None
    return with_password(url, {PASSWORD_VARIABLE: secret(PASSWORD_VARIABLE)})


def with_password(url: str, environment: Mapping[str, str]) -> str:
    """Fills in the password of a URL that names a user and has none."""
    parts, password = urlsplit(url), environment.get(PASSWORD_VARIABLE)
    if not password or not parts.username or parts.password is not None:
        return url
    return _with_login(url, f"{parts.username}:{quote(os.fsencode(password), safe='')}@")


def for_invite(url: str, with_password: bool) -> str:
    user = urlsplit(url).username
    return url if with_password or user is None else _with_login(url, f"{user}@")


def shown(url: str) -> str:
    """The URL for `status` and for errors."""
    return _with_login(url, "").partition("#")[0]


def pinned(url: str, fingerprint: str) -> str:
    """Adds the relay's own certificate, for a relay whose URLs show another one, or none."""
    return f"{url}#{fingerprint}" if url else ""


def _with_login(url: str, login: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=login + parts.netloc.rpartition("@")[2]).geturl()
