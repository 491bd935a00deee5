"""The audit log and the sightings of all relays on a database."""

from collections.abc import Sequence

import asyncpg

from tailroom.relay.storage import activity
from tailroom.relay.storage.activity import AuditEvent, Sighting
from tailroom.relay.storage.postgres.pool import ConnectionPool, Db

_INSERT = """
INSERT INTO tailroom_audit (at, event, room, uid, name, address, detail)
VALUES ($1, $2, $3, $4, $5, $6, $7)
"""
# Rows that another relay is trimming are left to it, so that neither waits.
_TRIM = """
DELETE FROM tailroom_audit WHERE id IN (
    SELECT id FROM tailroom_audit WHERE id <= (SELECT max(id) FROM tailroom_audit) - $1
    FOR UPDATE SKIP LOCKED
)
"""
# In one order at every relay, so that two cannot deadlock.
_SEE = """
INSERT INTO tailroom_sightings
SELECT uid, name, max(at) FROM unnest($1::text[], $2::text[], $3::float8[]) AS new (uid, name, at)
WHERE EXISTS (SELECT FROM tailroom_documents WHERE key = convert_to('room/' || uid, 'UTF8'))
GROUP BY uid, name ORDER BY uid, name
ON CONFLICT (uid, name) DO UPDATE SET at = greatest(tailroom_sightings.at, excluded.at)
"""


async def insert(db: Db, events: Sequence[AuditEvent]) -> None:
    """Within the caller's transaction."""
    if events:
        await db.executemany(_INSERT, events)
        await db.execute(_TRIM, activity.MAX_EVENTS)


class PostgresActivity(activity.ActivityStore):
    _prefix = "tailroom_"

    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool

    async def _fetch(self, query: str, *values: object) -> list[asyncpg.Record]:
        return await self._pool.fetch(query, *values)

    async def record(self, events: Sequence[AuditEvent]) -> None:
        async with self._pool.connection() as db:
            await insert(db, events)

    async def see(self, sightings: Sequence[Sighting]) -> None:
        if sightings:
            await self._fetch(_SEE, *zip(*sightings, strict=True))
