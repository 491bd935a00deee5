"""The audit log and the sightings, in SQLite."""

import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from tailroom.relay.storage import activity
from tailroom.relay.storage.activity import AuditEvent, Sighting

# Runs work on the store's thread.
_Runner = Callable[[Callable[[], Any]], Awaitable[Any]]

_SEE = """
INSERT INTO sightings SELECT :uid, :name, :at FROM documents WHERE key = 'room/' || :uid
ON CONFLICT DO UPDATE SET at = max(at, excluded.at)
"""


class SqliteActivity(activity.ActivityStore):
    def __init__(self, db: sqlite3.Connection, read: _Runner, write: _Runner) -> None:
        self._db, self._read, self._write = db, read, write

    def insert(self, events: Sequence[AuditEvent]) -> None:
        """Within the caller's transaction."""
        if events:
            self._db.executemany("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", events)
            trim = "DELETE FROM audit WHERE id <= (SELECT max(id) FROM audit) - ?"
            self._db.execute(trim, (activity.MAX_EVENTS,))

    async def _fetch(self, query: str, *values: object) -> list[Any]:
        query = query.replace("$", "?")
        return list(await self._read(lambda: self._db.execute(query, values).fetchall()))

    async def record(self, events: Sequence[AuditEvent]) -> None:
        await self._write(lambda: self.insert(events))

    async def see(self, sightings: Sequence[Sighting]) -> None:
        rows = map(Sighting._asdict, sightings)
        await self._write(lambda: self._db.executemany(_SEE, rows).close())
