"""A relay as a process of its own."""

import asyncio
import gc
import json
import logging
from collections.abc import Callable

from tailroom.control.server import answering
from tailroom.errors import explain
from tailroom.platform import event_loop
from tailroom.protocol import frames
from tailroom.relay.admin import operations
from tailroom.relay.server import Relay
from tailroom.relay.storage.base import StoreError, as_failure
from tailroom.state import paths, room_record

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


def run(relay: Relay, ready: Callable[[frames.Address, str], None]) -> None:
    """Serves until SIGTERM or SIGINT. `ready` gets the address and the secret of its own key."""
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
