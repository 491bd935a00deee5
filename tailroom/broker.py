"""The URL of an MQTT broker: `mqtt[s]://[user:password@]host[:port]`."""

from urllib.parse import urlsplit

from tailroom.errors import TailroomError


def checked(url: str) -> str:
    """The URL as a relay stores it."""
    if urlsplit(url).scheme not in ("mqtt", "mqtts") or not urlsplit(url).hostname:
        raise TailroomError("--mqtt takes mqtt[s]://[user:password@]host[:port]", "usage")
    return url


def for_invite(url: str, with_password: bool) -> str:
    parts = urlsplit(url)
    if with_password or parts.password is None:
        return url
    return parts._replace(netloc=f"{parts.username}@{parts.netloc.rpartition('@')[2]}").geturl()
