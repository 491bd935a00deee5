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
    replica = RoomRefresher(registry, store, tasks)
    registry.catch_up = replica.catch_up
    tasks.start(store.changes.follow(replica))
    tasks.start(SharedPresence(registry, store.writer).share())
    try:
        yield
    finally:
        await tasks.stop()
