"""A private log between the mirror and the server.

The mirror talks to it as to any relay, so line ids and healing work as always. What is left is to
copy messages each way once, though the server knows no repeat when it sees one.
"""

import asyncio
import logging
import os
from datetime import datetime

import msgspec
from xxhash import xxh3_64_hexdigest

from tailroom import smalltoak
from tailroom.bridge.smalltoak.client import Client
from tailroom.bridge.transport.types import Connection
from tailroom.chat import compose
from tailroom.errors import TailroomError, explain
from tailroom.platform.tasks import Tasks, wait_at_most
from tailroom.protocol import frames
from tailroom.protocol.channels import memory_pair
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.session import LinkSession
from tailroom.relay.rooms import history
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.drafts import RelayDraft
from tailroom.relay.rooms.registry import Registry, notes_prefix
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.sqlite import SqliteStore
from tailroom.state import migrations, paths, room_style
from tailroom.state.room_record import Record
from tailroom.state.room_style import Style

log = logging.getLogger("tailroom")

_POLL_EVERY = 0.25
_WINDOW = 200
_SEAT = "smalltoak"


class _Progress(msgspec.Struct):
    # The server's latest messages, all taken in: their keys, lowest id and latest time. An id alone
    # tells nothing, since the server gives that of a deleted message to the next.
    keys: list[str] = []
    floor: int = 0
    time: float = 0
    # Our last message that the server has, and the ids that it gave ours since it was last read.
    sent: int = 0
    own: set[int] = set()
    # The message whose answer has not come.
    in_doubt: int = 0
    version: int = migrations.SMALLTOAK_PROGRESS.version

    def unseen(self, found: list[smalltoak.WireMessage]) -> list[smalltoak.WireMessage]:
        known = set(self.keys)
        return [
            message
            for message in found
            if _key(message) not in known
            and (message.id >= self.floor or 0 < self.time < (_when(message) or 0))
        ]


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

    _room: LiveRoom
    _progress: _Progress

    def __init__(self, record: Record) -> None:
        self._record = record
        self._registry = Registry(SqliteStore(paths.smalltoak_store(record.file)))
        self._client = client_for(record)
        self._style = room_style.of_room(record.file) or Style()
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
        self._tasks.start(LinkSession(Peer(self._registry, local=True), self._inner).serve())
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
        progress, head, count = self._progress, self._room.log.head.seq, 0
        async for _, message in history.as_written(self._room, progress.sent):
            sender, text = self._outgoing(message)
            if text and "client_id" not in message.meta:
                progress.in_doubt = message.id
                await self._save()
                try:
                    progress.own.add(await self._client.post(sender, text))
                except TailroomError as error:
                    if error.code != "refused":
                        raise
                    log.warning("a message by %s stays in this file: %s", message.author, error)
            progress.sent, progress.in_doubt, count = message.id, 0, count + 1
            if count == _WINDOW // 2:
                break
        else:
            progress.sent = max(progress.sent, head)
        if count:
            await self._save()

    def _outgoing(self, message: history.NumberedMessage) -> tuple[str, str]:
        is_flat = smalltoak.is_flat_line(message)
        text = smalltoak.text_for(message, is_flat, self._style.grammar)
        return self._client.sender if is_flat else message.author or self._client.sender, text

    async def _take_in(self) -> None:
        progress = self._progress
        found = await self._client.latest(_WINDOW)
        if len(found) == _WINDOW and progress.unseen(found[:1]):
            found = await self._client.latest(None)
        fresh = progress.unseen(found)
        if progress.in_doubt:
            await self._settle_doubt(fresh)
        written = [
            self._room.log.publish([], _SEAT, {"client_id": _key(message)}, draft=draft)
            for message in fresh
            if message.id not in progress.own and (draft := _incoming(message, self._style))
        ]
        await asyncio.gather(*written)
        keys = list(map(_key, found[-_WINDOW:]))
        if progress.own or (keys and keys != progress.keys):
            progress.own = set()
            if keys:
                progress.keys, progress.floor = keys, found[-len(keys)].id
                progress.time = max(progress.time, *(_when(each) or 0 for each in found))
            await self._save()

    async def _settle_doubt(self, fresh: list[smalltoak.WireMessage]) -> None:
        """A post whose answer was lost is sent again only if the server does not have it."""
        progress = self._progress
        next_one = await anext(history.as_written(self._room, progress.in_doubt - 1), None)
        if next_one and next_one[1].id == progress.in_doubt:  # Or it was forgotten meanwhile.
            sent = self._outgoing(next_one[1])
            for message in fresh:
                if (message.sender, message.text) == sent and message.id not in progress.own:
                    progress.own.add(message.id)
                    progress.sent = progress.in_doubt
                    break
        progress.in_doubt = 0

    async def _save(self) -> None:
        stored = msgspec.json.encode(self._progress)
        await self._registry.store.update(self._key, lambda _: stored)


def _key(message: smalltoak.WireMessage) -> str:
    return xxh3_64_hexdigest(msgspec.msgpack.encode(message))


def _incoming(message: smalltoak.WireMessage, style: Style) -> RelayDraft | None:
    if not message.text.strip():
        return None
    room, name = style.grammar, smalltoak.name_for(message.sender)
    try:
        if written := smalltoak.as_written(message.text, room):
            return RelayDraft.of(written[0], "", room)
        # The server's time, so that the message has the same header whenever it is read.
        data = compose.message(name, message.text, style.clock(_when(message)), room)
    except TailroomError as error:
        log.warning("message %d on the server is left out: %s", message.id, error)
        return None
    return RelayDraft.of(data, "", room)


def _when(message: smalltoak.WireMessage) -> float | None:
    try:
        return datetime.fromisoformat(message.ts).astimezone().timestamp()
    except (ValueError, OverflowError):
        return None
