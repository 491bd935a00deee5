"""A relay as a process of its own."""

import asyncio
import gc
import json
import logging
import os
from collections.abc import Callable

from tailroom import smalltoak
from tailroom.control.server import answering
from tailroom.errors import TailroomError, explain
from tailroom.mqtt import broker_url
from tailroom.platform import environment, event_loop
from tailroom.protocol import frames, invites, tokens
from tailroom.relay.admin import operations
from tailroom.relay.rooms import audit
from tailroom.relay.server import Relay, RelaySettings
from tailroom.relay.storage.base import StoreError, as_failure
from tailroom.state import home, paths, room_record

log = logging.getLogger("tailroom")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": room_record.timestamp(record.created),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line)


def make_folder(folder: str) -> None:
    if folder == home.real_path(paths.standalone_relay()):
        home.make(paths.standalone_relay())
    os.makedirs(folder, 0o700, exist_ok=True)


def complete(settings: RelaySettings, listen: tuple[str, int] | str, with_smalltoak: bool) -> None:
    """Checks an operator's options, and reads the secrets. `listen` may be a socket's path."""
    if settings.key and not settings.cert:
        raise TailroomError("--key is a certificate's private key; give --cert too", "usage")
    if not 0 < settings.rate < float("inf"):
        raise TailroomError("--rate takes a number of MiB above 0", "usage")
    if not isinstance(listen, str):
        settings.host, settings.port = listen
    elif settings.cert:
        raise TailroomError("a Unix socket carries no TLS; leave out --cert", "usage")
    else:
        settings.unix = listen
    has_tls = not (settings.plain or settings.unix)
    settings.advertise = [invites.advertised(url, has_tls) for url in settings.advertise]
    settings.mqtt, settings.grace = settings.mqtt and broker_url.checked(settings.mqtt), 0.5
    if with_smalltoak:
        settings.smalltoak = smalltoak.token_digest()
    if token := environment.secret("TAILROOM_METRICS_TOKEN"):
        settings.metrics = tokens.digest(token)


def run(relay: Relay, ready: Callable[[frames.Address, str], None]) -> None:
    """Serves until SIGTERM or SIGINT. `ready` gets the address and the secret of its own key."""
    make_folder(relay.folder)
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler])
    log.setLevel(logging.INFO)
    try:
        event_loop.serve(_serve(relay, ready))
    except StoreError as error:
        raise as_failure(error) from None


async def _serve(relay: Relay, ready: Callable[[frames.Address, str], None]) -> None:
    stopping = asyncio.Event()
    event_loop.on_stop_signal(stopping.set)
    await relay.start()
    try:
        event_loop.on_reload_signal(lambda: _reload(relay))
        admin, address = operations.AdminContext(relay.registry, relay.identity), relay.address
        await admin.note_address(address)
        audit.address.set(audit.ADMIN)  # For what comes over the control socket.
        socket = paths.control_socket(relay.folder)
        async with answering(socket, operations.REQUESTS, admin, "the relay's log"):
            # What was imported never dies, so full collections need not visit it.
            gc.freeze()
            gc.set_threshold(20_000, 20, 50)
            ready(address, await admin.first_secret())
            log.info("listening", extra={"facts": {"urls": address.urls}})
            await stopping.wait()
    finally:
        await relay.stop()
    log.info("stopped")


def _reload(relay: Relay) -> None:
    try:
        relay.reload_certificate()
    except OSError as error:
        log.warning("the old certificate stays in use: %s", explain(error))
    else:
        log.info("certificate reloaded")
