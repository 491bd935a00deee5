"""Attachments in PostgreSQL, as rows of pieces, so that every relay on the database has them."""

from blake3 import blake3

from tailroom.chat import attachments
from tailroom.relay.storage.files import StoredFile, pieces
from tailroom.relay.storage.postgres.pool import ConnectionPool

_LISTED = """
SELECT file, size, is_whole, extract(epoch FROM at)::float8 FROM tailroom_files
WHERE room = $1 AND ($2::text[] IS NULL OR file = ANY($2))
"""
_BEGIN = """
INSERT INTO tailroom_files (room, file, reserved) VALUES ($1, $2, $3)
ON CONFLICT (room, file) DO UPDATE SET at = now()
"""
_APPEND = """
WITH grown AS (
    UPDATE tailroom_files SET size = size + length($4::bytea), at = now()
    WHERE room = $1 AND file = $2 AND size = $3 AND length($4::bytea) > 0 RETURNING size
), added AS (
    INSERT INTO tailroom_pieces SELECT $1, $2, $3, $4 FROM grown
)
SELECT coalesce((SELECT size FROM grown), size) FROM tailroom_files WHERE room = $1 AND file = $2
"""
_READ = """
SELECT substring(data FROM ($3 - start + 1)::integer FOR $4) FROM tailroom_pieces
WHERE room = $1 AND file = $2 AND start < $3::bigint + $4::integer AND start >= (
    SELECT max(start) FROM tailroom_pieces WHERE room = $1 AND file = $2 AND start <= $3
) ORDER BY start
"""


class PostgresFiles:
    def __init__(self, pool: ConnectionPool) -> None:
        self._fetch = pool.fetch

    async def listed(self, room: str, files: list[str] | None = None) -> dict[str, StoredFile]:
        return {file: StoredFile(*rest) for file, *rest in await self._fetch(_LISTED, room, files)}

    async def reserved(self, rooms: list[str]) -> int:
        query = "SELECT sum(reserved) FROM tailroom_files WHERE room = ANY($1)"
        return int((await self._fetch(query, rooms))[0][0] or 0)

    async def begin(self, room: str, file: str) -> None:
        await self._fetch(_BEGIN, room, file, attachments.size_of(file))

    async def append(self, room: str, file: str, start: int, data: bytes) -> int | None:
        rows = await self._fetch(_APPEND, room, file, start, data)
        return int(rows[0][0]) if rows else None

    async def read(self, room: str, file: str, start: int, size: int) -> bytes:
        return b"".join([data for (data,) in await self._fetch(_READ, room, file, start, size)])

    async def digest(self, room: str, file: str) -> str:
        state = blake3()
        async for data in pieces(self, room, file):
            state.update(data)
        return state.hexdigest()

    async def seal(self, room: str, file: str) -> None:
        query = "UPDATE tailroom_files SET is_whole = size = reserved WHERE room = $1 AND file = $2"
        await self._fetch(query, room, file)

    async def remove(self, room: str, file: str) -> None:
        await self._fetch("DELETE FROM tailroom_files WHERE room = $1 AND file = $2", room, file)
