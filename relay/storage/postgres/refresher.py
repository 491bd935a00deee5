"""Keeping this relay's rooms as the other relays have left them in the store."""

import asyncio
import contextlib

from tailroom.platform.tasks import Tasks
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import LiveRoom, config_key
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.postgres.presence import SharedPresence
from tailroom.relay.storage.postgres.store import PostgresStore

_CONFIGS = config_key("")
_RETRY_AFTER = 0.5


def share_rooms(registry: Registry, tasks: Tasks) -> None:
    store = registry.store
    assert isinstance(store, PostgresStore)
    refresher = RoomRefresher(registry, store, tasks)
    registry.catch_up = refresher.catch_up
    tasks.start(store.changes.follow(refresher))
    tasks.start(SharedPresence(registry, store.writer).share())


class RoomRefresher:
    def __init__(self, registry: Registry, store: PostgresStore, tasks: Tasks) -> None:
        self._registry = registry
        self._store = store
        self._tasks = tasks
        # The rooms whose logs another relay has added to, and that no refresh has begun on since.
        self._behind: set[str] = set()
        self._refreshing: dict[str, asyncio.Task[None]] = {}

    async def catch_up(self, uid: str) -> None:
        await self._store.changes.settle()
        if uid in self._refreshing:
            await self._refresh(uid)

    def log_changed(self, room: str) -> None:
        self._behind.add(room)
        if room not in self._refreshing:
            self._refreshing[room] = self._tasks.start(self._follow_log(room))

    async def document_changed(self, key: str) -> None:
        if key.startswith(_CONFIGS):
            await self._review(key.removeprefix(_CONFIGS))

    async def anything_changed(self) -> None:
        for uid in {*self._registry.rooms, *self._registry.loading}:
            await self._review(uid)
            self.log_changed(uid)

    async def _review(self, uid: str) -> None:
        room = await self._registry.loaded(uid)
        if room is None:
            return
        if await self._store.holds(uid, room.log.head):
            room.adopt(await self._store.get(config_key(uid)))
        else:
            # It was deleted or rolled back. Its mirrors open it again, notice, and refill it.
            room.adopt(None)
        if room.deleted:
            await self._evict(room)

    async def _evict(self, room: LiveRoom) -> None:
        for each in (room, *room.subs):
            each.adopt(None)
            if self._registry.rooms.get(each.uid) is each:
                del self._registry.rooms[each.uid]
            await each.log.close()

    async def _follow_log(self, uid: str) -> None:
        try:
            while uid in self._behind:
                self._behind.discard(uid)
                try:
                    await self._refresh(uid)
                except StoreError:
                    self._behind.add(uid)
                    await self._await_database()
        finally:
            del self._refreshing[uid]

    async def _await_database(self) -> None:
        """It may come back older than it was, and `_review` must see that before a log does."""
        while True:
            await asyncio.sleep(_RETRY_AFTER)
            with contextlib.suppress(StoreError):
                return await self._store.changes.settle()

    async def _refresh(self, uid: str) -> None:
        if room := await self._registry.loaded(uid):
            await room.log.refresh()
