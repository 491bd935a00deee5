"""Choosing a relay's store."""

import os

from tailroom.relay.sqlite_store import SqliteStore
from tailroom.relay.store import Store


async def open_store(folder: str, database: str) -> Store:
    return SqliteStore(os.path.join(folder, "relay.db"))
