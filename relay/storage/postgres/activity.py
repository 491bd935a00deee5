"""The audit log and the sightings of all relays on a database."""

from collections.abc import Sequence

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from tailroom.relay.storage import activity
from tailroom.relay.storage.activity import AuditEvent, Sighting
from tailroom.relay.storage.postgres.tables import Tables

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
_EVENTS = """
SELECT at, event, room, uid, name, address, detail FROM tailroom_audit
WHERE at >= $3 AND $2 IN ('', room, uid) ORDER BY id DESC LIMIT $1
"""
# In one order at every relay, so that two cannot deadlock.
_SEE = """
INSERT INTO tailroom_sightings
SELECT uid, name, max(at) FROM unnest($1::text[], $2::text[], $3::float8[]) AS new (uid, name, at)
WHERE EXISTS (SELECT FROM tailroom_documents WHERE key = convert_to('room/' || uid, 'UTF8'))
GROUP BY uid, name ORDER BY uid, name
ON CONFLICT (uid, name) DO UPDATE SET at = greatest(tailroom_sightings.at, excluded.at)
"""


async def insert(db: "PoolConnectionProxy[asyncpg.Record]", events: Sequence[AuditEvent]) -> None:
    """Within the caller's transaction."""
    if events:
        await db.executemany(_INSERT, events)
        await db.execute(_TRIM, activity.MAX_EVENTS)


class PostgresActivity(Tables):
    async def record(self, events: Sequence[AuditEvent]) -> None:
        async with self._connection() as db:
            await insert(db, events)

    async def events(self, limit: int, room: str = "", since: float = 0) -> list[AuditEvent]:
        return list(map(AuditEvent._make, reversed(await self._fetch(_EVENTS, limit, room, since))))

    async def see(self, sightings: Sequence[Sighting]) -> None:
        if sightings:
            await self._fetch(_SEE, *zip(*sightings, strict=True))

    async def seen(self, uid: str) -> dict[str, float]:
        query = "SELECT name, at FROM tailroom_sightings WHERE uid = $1"
        return {row[0]: row[1] for row in await self._fetch(query, uid)}

    async def last_used(self) -> dict[str, float]:
        query = "SELECT uid, max(at) FROM tailroom_sightings GROUP BY uid"
        return {row[0]: row[1] for row in await self._fetch(query)}

    async def clear_events(self) -> None:
        await self._fetch("DELETE FROM tailroom_audit")
