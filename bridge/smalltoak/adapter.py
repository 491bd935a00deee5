"""A private log between the mirror and the server.

The mirror talks to it as to any relay, so line ids and healing work as always. What is left is to
copy messages each way once, though the server knows no repeat when it sees one.
"""

import asyncio
import contextlib
import logging
import os
import time
from datetime import datetime

import msgspec

from tailroom import smalltoak
from tailroom.bridge.smalltoak.client import Client
from tailroom.bridge.transport.types import Connection
from tailroom.errors import TailroomError, explain
from tailroom.platform.tasks import Tasks, wait_at_most
from tailroom.protocol import frames
from tailroom.protocol.channels import memory_pair
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.session import Session
from tailroom.relay.rooms import history
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.drafts import Draft
from tailroom.relay.rooms.registry import Registry, notes_prefix
from tailroom.relay.rooms.room import Room
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.sqlite import SqliteStore
from tailroom.state import paths
from tailroom.state.room_record import Record

log = logging.getLogger("tailroom")

_POLL_EVERY = 0.25
_SEAT = "smalltoak"


class _Progress(msgspec.Struct):
    # The server's highest id that was taken in, and how often its ids have started over.
    seen: int | None = None
    epoch: int = 0
    # Our last message that the server has, and the ids above `seen` that it gave ours.
    sent: int = 0
    own: set[int] = set()
    # The message whose answer has not come.
    in_doubt: int = 0
    version: int = 1


def client_for(record: Record) -> Client:
    options = record.options
    return Client(options.smalltoak_url, options.smalltoak_room, options.cert_file)


async def dial(record: Record, _: frames.Address) -> Connection:
    gateway = _Gateway(record)
    try:
        await gateway.open()
    except BaseException as error:
        await gateway.close()
        if isinstance(error, StoreError):
            raise ConnectionError(explain(error)) from None
        raise
    return Connection(gateway, "smalltoak", record.options.smalltoak_url)


class _Gateway:
    """The mirror's channel. It fails when the server does."""

    _room: Room
    _progress: _Progress

    def __init__(self, record: Record) -> None:
        self._record = record
        self._registry = Registry(SqliteStore(paths.smalltoak_store(record.file)))
        self._client = client_for(record)
        self._key = f"{notes_prefix(record.uid)}progress"
        self._inner, self._outer = memory_pair()
        self._why_down = "the gateway has stopped"
        self._tasks = Tasks()

    async def open(self) -> None:
        record = self._record
        config = RoomConfig(record.label, os.path.splitext(record.file)[1], record.options.owner)
        self._room = await self._registry.create(record.uid, config)
        self._progress = msgspec.json.decode(
            await self._registry.store.get(self._key) or b"{}", type=_Progress
        )
        # First, so that lines which both the file and the server hold are known as the same.
        await self._take_in()
        self._tasks.start(Session(Peer(self._registry, local=True), self._inner).serve())
        self._tasks.start(self._exchange())

    async def send(self, frame: frames.Frame) -> None:
        await self._outer.send(frame)

    async def receive(self) -> frames.Frame:
        try:
            return await self._outer.receive()
        except ConnectionError:
            raise ConnectionError(self._why_down) from None

    async def close(self) -> None:
        await self._tasks.stop()
        await self._client.close()
        await self._registry.close()

    async def _exchange(self) -> None:
        try:
            with self._room.attend(self._room.admit(self._record.host_token)) as wake:
                while True:
                    wake.clear()
                    await self._send_out()
                    await self._take_in()
                    if self._progress.sent >= self._room.log.head.seq:
                        await wait_at_most(_POLL_EVERY, wake)
        except (ConnectionError, TailroomError, StoreError) as error:
            self._why_down = explain(error)
            log.warning("%s", self._why_down)
        finally:
            await self._inner.close()

    async def _send_out(self) -> None:
        progress, head = self._progress, self._room.log.head.seq
        page = await history.after(self._room, progress.sent, 100)
        for message in page.messages:
            if "client_id" not in message.meta:
                progress.in_doubt = message.id
                await self._save()
                try:
                    progress.own.add(await self._client.post(*self._outgoing(message)))
                except TailroomError as error:
                    if error.code != "refused":
                        raise
                    log.warning("a message by %s stays in this file: %s", message.author, error)
            progress.sent, progress.in_doubt = message.id, 0
        if not page.has_more:
            progress.sent = max(progress.sent, head)
        if page.messages:
            await self._save()

    def _outgoing(self, message: history.Message) -> tuple[str, str]:
        """Other clients show anything but one flat line as a message by the sender."""
        text = smalltoak.text_for(message.author, message.raw)
        is_flat = text.startswith("[") and "\n" not in text and smalltoak.as_written(text)
        return self._client.sender if is_flat else message.author or self._client.sender, text

    async def _take_in(self) -> None:
        progress = self._progress
        found = await self._client.read(progress.seen)
        if progress.seen and found and found[-1].id < progress.seen:
            log.warning("the server's ids have started over; reading all that it has")
            progress.seen, progress.epoch = 0, progress.epoch + 1
            found = await self._client.read(None)
        fresh = [message for message in found if message.id > (progress.seen or 0)]
        if progress.in_doubt:
            await self._settle_doubt(fresh)
        written = [
            self._room.log.publish(
                [], _SEAT, {"client_id": f"{progress.epoch}:{m.id}"}, draft=draft
            )
            for m in fresh
            if m.id not in progress.own and (draft := _incoming(m))
        ]
        await asyncio.gather(*written)
        seen = progress.seen = fresh[-1].id if fresh else progress.seen or 0
        if fresh:
            progress.own = {number for number in progress.own if number > seen}
            await self._save()

    async def _settle_doubt(self, fresh: list[smalltoak.WireMessage]) -> None:
        """A post whose answer was lost is sent again only if the server does not have it."""
        progress = self._progress
        with contextlib.suppress(TailroomError):  # It was forgotten meanwhile.
            sent = self._outgoing(await history.one(self._room, progress.in_doubt))
            for message in fresh:
                if (message.sender, message.text) == sent and message.id not in progress.own:
                    progress.own.add(message.id)
                    progress.sent = progress.in_doubt
                    break
        progress.in_doubt = 0

    async def _save(self) -> None:
        stored = msgspec.json.encode(self._progress)
        await self._registry.store.update(self._key, lambda _: stored)


def _incoming(message: smalltoak.WireMessage) -> Draft | None:
    if not message.text.strip():
        return None
    try:
        written = smalltoak.as_written(message.text)
        return Draft.of(written[0] if written else smalltoak.wrapped(message, _when(message)), "")
    except TailroomError as error:
        log.warning("message %d on the server is left out: %s", message.id, error)
        return None


def _when(message: smalltoak.WireMessage) -> time.struct_time:
    """The server's time, so that the message has the same header whenever it is read."""
    try:
        return datetime.fromisoformat(message.ts).astimezone().timetuple()
    except (ValueError, OverflowError):
        return time.localtime()
