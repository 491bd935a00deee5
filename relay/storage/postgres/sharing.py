"""Following the other relays on a shared database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tailroom.platform.tasks import Tasks
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.postgres.presence import Presence
from tailroom.relay.storage.postgres.replica import Replica
from tailroom.relay.storage.postgres.store import PostgresStore


@asynccontextmanager
async def sharing_rooms(registry: Registry) -> AsyncIterator[None]:
    store, tasks = registry.store, Tasks()
    assert isinstance(store, PostgresStore)
    replica = Replica(registry, store, tasks)
    registry.catch_up = replica.catch_up
    tasks.start(store.changes.follow(replica))
    tasks.start(Presence(registry, store.writer).share())
    try:
        yield
    finally:
        await tasks.stop()
