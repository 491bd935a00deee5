"""Following the other relays on a shared database."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from tailroom.platform.tasks import Tasks
from tailroom.relay.services import service

if TYPE_CHECKING:
    from tailroom.relay.server import Relay


@service
async def share_rooms(relay: "Relay") -> AsyncIterator[None]:
    if not relay.settings.database:
        yield
        return
    from tailroom.relay.storage.postgres.presence import Presence
    from tailroom.relay.storage.postgres.replica import Replica
    from tailroom.relay.storage.postgres.store import PostgresStore

    registry, store, tasks = relay.registry, relay.registry.store, Tasks()
    assert isinstance(store, PostgresStore)
    replica = Replica(registry, store, tasks)
    registry.catch_up = replica.catch_up
    tasks.start(store.changes.follow(replica))
    tasks.start(Presence(registry, store.writer).share())
    try:
        yield
    finally:
        await tasks.stop()
