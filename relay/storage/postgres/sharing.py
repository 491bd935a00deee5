"""Following the other relays on a shared database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tailroom.platform.tasks import Tasks
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.postgres.presence import SharedPresence
from tailroom.relay.storage.postgres.refresher import RoomRefresher
from tailroom.relay.storage.postgres.store import PostgresStore


@asynccontextmanager
async def sharing_rooms(registry: Registry) -> AsyncIterator[None]:
    store, tasks = registry.store, Tasks()
    assert isinstance(store, PostgresStore)
    refresher = RoomRefresher(registry, store, tasks)
    registry.catch_up = refresher.catch_up
    tasks.start(store.changes.follow(refresher))
    tasks.start(SharedPresence(registry, store.writer).share())
    try:
        yield
    finally:
        await tasks.stop()
