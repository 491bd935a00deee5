"""Choosing a relay's store."""

import importlib.util
import os
from pathlib import Path

from tailroom.errors import TailroomError
from tailroom.relay.http import certificate
from tailroom.relay.storage.base import Store
from tailroom.relay.storage.sqlite import SqliteStore
from tailroom.state import home


async def open_store(folder: str, database: str) -> Store:
    if not database:
        return SqliteStore(os.path.join(folder, "relay.db"))
    if not database.startswith(("postgresql://", "postgres://")):
        raise TailroomError(
            "--database takes a postgresql:// URL; leave it out to use SQLite in --data", "usage"
        )
    if importlib.util.find_spec("asyncpg") is None:
        raise TailroomError(
            "--database needs the postgres extra; in tailroom's source folder, run "
            "`pip install '.[postgres]'`",
            "missing_extra",
        )
    from tailroom.relay.storage.postgres.store import PostgresStore

    return await PostgresStore.open(database)


async def identity(folder: str, store: Store) -> str:
    """The path of the relay's key and certificate. Relays that share a store share the first's."""
    own = certificate.ensure(folder)
    if isinstance(store, SqliteStore):
        return own
    offered = Path(own).read_bytes()
    agreed = await store.update("identity", lambda stored: stored or offered)
    shared = os.path.join(folder, "shared-identity.pem")
    home.replace_file(shared, agreed or offered)
    return shared
