"""Phones, chat services, e-mail and webhooks, through Apprise."""

import logging
import re
from urllib.parse import urlsplit

import apprise

from tailroom.errors import TailroomError

# Seconds for an answer, and for the whole try. Who gives up on a slow target sends to it twice.
_ANSWER, _PATIENCE = 30, 60


def named_by(url: str) -> apprise.NotifyBase:
    """An https URL that is no known service's is a webhook. No error repeats the URL."""
    # Their warnings quote URLs and answers.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        service = apprise.Apprise.instantiate(url) or apprise.Apprise.instantiate(_as_webhook(url))
    except ValueError:
        service = None
    if not service or not service.enabled:
        raise TailroomError(
            "--url: Apprise cannot send to this URL; give one such as ntfys://HOST/TOPIC, "
            "mailtos://USER:PASSWORD@HOST or https://HOST/PATH",
            "bad_url",
        )
    return service


def send(url: str, title: str, body: str) -> None:
    service, sender = named_by(url), apprise.Apprise()
    # A service would refuse a text that is too long for it, each time again.
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER)
    sender.add(service)
    if not sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=_PATIENCE):
        raise TailroomError("it refused the message or did not answer", "unreachable")


def _as_webhook(url: str) -> str:
    parts = urlsplit(url)
    scheme = {"http": "json", "https": "jsons"}.get(parts.scheme, parts.scheme)
    # Apprise passes on the parameters that start with a dash, and takes no plus for a space.
    query = re.sub(r"(^|&)(?=.)", r"\1-", parts.query).replace("+", "%20")
    return parts._replace(scheme=scheme, query=query).geturl()
