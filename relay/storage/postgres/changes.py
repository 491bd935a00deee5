"""Hearing what other relays write, by LISTEN, and knowing when all of it has been heard."""

import asyncio
import logging
from typing import Protocol

import asyncpg
import tenacity

from tailroom.platform.tasks import wait_at_most
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.postgres import schema
from tailroom.relay.storage.postgres.pool import as_store_error

log = logging.getLogger("tailroom")

# How often a quiet connection is tested, and how long it may take to answer.
_HEARTBEAT = 5.0
_DOCUMENT = "document"


class ChangeHandler(Protocol):
    def log_changed(self, room: str) -> None: ...

    async def document_changed(self, key: str) -> None: ...

    async def anything_changed(self) -> None:
        """Notifications may have been missed."""


def document_notice(key: bytes) -> str:
    return f"{_DOCUMENT} {key.hex()}"


class ChangeFeed:
    def __init__(self, url: str, writer: str) -> None:
        self._url = url
        self._writer = writer
        self._follower: ChangeHandler | None = None
        self._documents: set[str] = set()
        self._waiting: list[asyncio.Future[None]] = []
        self._wake = asyncio.Event()
        self._lost = False

    async def settle(self) -> None:
        """Returns once the follower has been told of all that was committed before the call."""
        if self._follower:
            self._waiting.append(told := asyncio.get_running_loop().create_future())
            self._wake.set()
            await told

    async def follow(self, follower: ChangeHandler) -> None:
        """Runs until cancelled, through any outage."""
        self._follower = follower
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(StoreError),
            wait=tenacity.wait_random_exponential(0.02, max=0.5),
        )
        try:
            while True:
                await retrying(self._attempt, follower)
        finally:
            self._follower = None
            self._release(len(self._waiting), "the relay is stopping")

    async def _attempt(self, follower: ChangeHandler) -> None:
        """Returns when a connection is lost that worked, and raises if it never did."""
        try:
            with as_store_error():
                await self._listen(follower)
        except StoreError as error:
            self._release(len(self._waiting), str(error))
            if self._lost:
                raise
            log.warning("lost the database: %s", error)
            self._lost = True

    async def _listen(self, follower: ChangeHandler) -> None:
        connection = await asyncpg.connect(
            self._url,
            timeout=_HEARTBEAT,
            command_timeout=_HEARTBEAT,
            server_settings={"application_name": "tailroom listener"},
        )
        try:
            connection.add_termination_listener(lambda _: self._wake.set())
            await connection.add_listener(schema.CHANNEL, self._heard)
            await follower.anything_changed()
            if self._lost:
                log.warning("the database is back")
                self._lost = False
            while True:
                self._wake.clear()
                waiting = len(self._waiting)
                # The server sends the notifications that it owes before it ends its answer.
                await connection.execute("SELECT")
                await asyncio.sleep(0)
                keys, self._documents = self._documents, set()
                for key in keys:
                    await follower.document_changed(key)
                self._release(waiting)
                await wait_at_most(_HEARTBEAT, self._wake)
        finally:
            connection.terminate()

    def _heard(self, _connection: object, _pid: int, _channel: str, payload: object) -> None:
        source, _, subject = str(payload).partition(" ")
        if source == _DOCUMENT:
            # Our own too: whoever wrote it may have been cancelled before it saw the result.
            self._documents.add(bytes.fromhex(subject).decode(errors="surrogatepass"))
            self._wake.set()
        elif source != self._writer and self._follower:
            self._follower.log_changed(subject)

    def _release(self, count: int, failure: str = "") -> None:
        for told in self._waiting[:count]:
            if told.cancelled():
                continue
            if failure:
                told.set_exception(StoreError(failure))
            else:
                told.set_result(None)
        del self._waiting[:count]
