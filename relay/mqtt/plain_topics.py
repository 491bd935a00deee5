"""Rooms whose host chose to publish them as plain text, for any MQTT client to follow."""

import asyncio
import contextlib

import msgspec

from tailroom.chat import compose, grammar
from tailroom.errors import TailroomError
from tailroom.platform.tasks import Tasks
from tailroom.relay.mqtt.gateway import Gateway
from tailroom.relay.rooms import history
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.storage.base import Entry, StoreError

# Every member sees it among the room's settings.
SETTING = "mqtt_topic"
_INDEX = "mqtt/plain/v1"


class PlainTopics:
    def __init__(self, registry: Registry, gateway: Gateway, tasks: Tasks) -> None:
        self._registry, self._gateway, self._tasks = registry, gateway, tasks
        self._followers: dict[str, asyncio.Task[None]] = {}

    async def resume(self) -> None:
        self._registry.switch_plain_topic = self.switch
        for uid in _listed(await self._registry.store.get(_INDEX)):
            with contextlib.suppress(TailroomError):
                self._follow(await self._registry.room(uid))

    async def switch(self, room: LiveRoom, on: bool) -> str | None:
        def relist(stored: bytes | None) -> bytes:
            return msgspec.json.encode(_listed(stored) - {room.uid} | ({room.uid} if on else set()))

        await self._registry.store.update(_INDEX, relist)
        if not on:
            await room.amend(lambda config: config.settings.pop(SETTING, None))
            return None
        await room.amend(lambda config: config.settings.update({SETTING: _topic(room)}))
        self._follow(room)
        return _topic(room)

    def _follow(self, room: LiveRoom) -> None:
        if room.uid not in self._followers or self._followers[room.uid].done():
            self._followers[room.uid] = self._tasks.start(self._publish(room, room.log.head.seq))

    async def _publish(self, room: LiveRoom, seq: int) -> None:
        with room.attend(Caller(room, False, [])) as changed:
            while SETTING in room.config.settings and not room.deleted:
                changed.clear()
                entries = []
                with contextlib.suppress(StoreError):
                    entries = await room.log.read(seq)
                for entry in entries:
                    seq, text = entry.cursor.seq, entry.run.living().text
                    if text and (client := self._gateway.client):
                        client.publish(_topic(room), await _marker(room, entry) + text[:-1])
                        await client.drain()
                await (asyncio.sleep(0) if entries else changed.wait())


async def _marker(room: LiveRoom, entry: Entry) -> bytes:
    """As in a mirror's file, a line above a later part or a new version says what it is."""
    with contextlib.suppress(TailroomError, StoreError):
        if entry.parent and (author := (await history.one(room, entry.parent)).author):
            mark = grammar.EDITED if entry.run.edits else grammar.CONTINUED
            return compose.marker(author, mark, room.style.clock(entry.at))
    return b""


def _topic(room: LiveRoom) -> str:
    """The relay names it, or a host could publish anywhere on the operator's broker."""
    return f"tailroom/plain/{room.config.label}/{room.uid}"


def _listed(stored: bytes | None) -> set[str]:
    return msgspec.json.decode(stored or b"[]", type=set[str])
