"""All rooms of one relay."""

import asyncio
from collections.abc import Callable

import msgspec

from tailroom import tokens
from tailroom.relay.charter import Charter
from tailroom.relay.room import Caller, Room, charter_key, no_such_room
from tailroom.relay.store import Store


class Hub:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.rooms: dict[str, Room] = {}
        # The URLs at which members can reach this relay now.
        self.urls: Callable[[], list[str]] = list
        self._loading: dict[str, asyncio.Task[Room]] = {}

    async def room(self, uid: str) -> Room:
        room = self.rooms.get(uid)
        if room and not room.deleted:
            return room
        if uid not in self._loading:
            self._loading[uid] = asyncio.create_task(self._load(uid))
        return await asyncio.shield(self._loading[uid])

    async def admit(self, token: str, room: str = "") -> Caller:
        """The holder of a token, in its own room or in the one named."""
        return (await self.room(room or tokens.room_of(token))).admit(token)

    async def create(self, uid: str, charter: Charter) -> Room:
        """Makes a room, unless it exists."""
        fresh = msgspec.json.encode(charter)
        await self.store.update(charter_key(uid), lambda stored: stored or fresh)
        return await self.room(uid)

    async def delete(self, room: Room) -> None:
        for each in (*room.subs, room):
            each.adopt(await self.store.update(charter_key(each.uid), lambda _: None))
            await each.log.close()
            await self.store.drop(each.uid)
            self.rooms.pop(each.uid, None)

    async def close(self) -> None:
        for room in self.rooms.values():
            await room.log.close()
        await self.store.close()

    async def _load(self, uid: str) -> Room:
        try:
            stored = await self.store.get(charter_key(uid))
            if stored is None:
                raise no_such_room()
            charter = msgspec.json.decode(stored, type=Charter)
            parent = await self.room(charter.parent) if charter.parent else None
            room = Room(self.store, uid, charter, parent)
            await room.log.load()
            if parent:
                parent.subs.append(room)
            self.rooms[uid] = room
            return room
        finally:
            del self._loading[uid]
