"""Following the other relays on a shared database."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from tailroom.relay.services import service
from tailroom.tasks import Tasks

if TYPE_CHECKING:
    from tailroom.relay.server import Relay


@service
async def share_rooms(relay: "Relay") -> AsyncIterator[None]:
    if not relay.settings.database:
        yield
        return
    from tailroom.relay.postgres.presence import Presence
    from tailroom.relay.postgres.replica import Replica
    from tailroom.relay.postgres.store import PostgresStore

    hub, store, tasks = relay.hub, relay.hub.store, Tasks()
    assert isinstance(store, PostgresStore)
    replica = Replica(hub, store, tasks)
    hub.catch_up = replica.catch_up
    tasks.start(store.changes.follow(replica))
    tasks.start(Presence(hub, store.writer).share())
    try:
        yield
    finally:
        await tasks.stop()
