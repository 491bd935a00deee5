"""The store on PostgreSQL."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import asyncpg

from tailroom.errors import TailroomError
from tailroom.platform.tasks import wait_at_most
from tailroom.protocol.frames import LogPlace
from tailroom.relay.storage.base import (
    Entry,
    Events,
    Rewrite,
    StoreError,
    decode_entry,
    encode_entry,
    up_to_date,
)
from tailroom.relay.storage.postgres import activity, schema
from tailroom.relay.storage.postgres.changes import ChangeFeed, document_notice
from tailroom.relay.storage.postgres.files import PostgresFiles
from tailroom.relay.storage.postgres.pool import ConnectionPool, Db
from tailroom.state import migrations

_TURN_WAIT = 0.002
_NOTIFY_WAIT = 5.0


class PostgresStore:
    is_shared = True

    def __init__(self, url: str) -> None:
        # Tells this relay from the others, for as long as it runs.
        self.writer = secrets.token_hex(8)
        self.changes = ChangeFeed(url, self.writer)
        self._pool = ConnectionPool(url)
        self.files = PostgresFiles(self._pool)
        self.activity = activity.PostgresActivity(self._pool)
        # Calls about one document return in order, so that no older config replaces a newer.
        self._ordering = [asyncio.Lock() for _ in range(64)]

    @classmethod
    async def open(cls, url: str) -> "PostgresStore":
        """No error quotes the URL, or any part of it that may be the password."""
        store = cls(url)
        await store._pool.open()
        try:
            parts = urlsplit(url)
            if parts.netloc.count("@") > 1 or "@" in parts.path or parts.fragment:
                raise ValueError("a password was cut in two")
            await store._check_notifications()
            await store._prepare()
        except (ValueError, OverflowError, StoreError, TailroomError) as error:
            await store.close()
            raise _opening_failure(error) from None
        return store

    async def _check_notifications(self) -> None:
        """A pooler in transaction mode drops them, and relays would miss each other's changes."""
        heard, channel = asyncio.Event(), f"tailroom_{self.writer}"

        def hear(*_: object) -> None:
            heard.set()

        async with self._pool.connection() as listener, self._pool.connection() as sender:
            # Such a pooler also mixes up the prepared statements of its clients.
            with suppress(
                asyncpg.DuplicatePreparedStatementError, asyncpg.InvalidSQLStatementNameError
            ):
                await listener.add_listener(channel, hear)
                await sender.execute(f"NOTIFY {channel}")
                await wait_at_most(_NOTIFY_WAIT, heard)
                await listener.remove_listener(channel, hear)
        if not heard.is_set():
            raise TailroomError(
                "the database passes on no notifications; connect to it directly, or through a "
                "pooler in session mode",
                "storage",
            )

    async def _prepare(self) -> None:
        """The first relay to start upgrades the tables. The others wait, however long it takes."""
        format = migrations.POSTGRES_RELAY
        async with self._pool.locked("schema", timeout=None) as db:
            if await db.fetchval("SELECT to_regclass('tailroom_format')") is None:
                await db.execute(schema.FIRST_SCHEMA)
            found = await db.fetchval("SELECT version FROM tailroom_format")
            format.check(found, "the database")
            for step in format.steps[found - 1 :]:
                assert isinstance(step, str)
                await db.execute(step)
                await db.execute("UPDATE tailroom_format SET version = version + 1")

    def _in_order(self, key: str) -> asyncio.Lock:
        return self._ordering[hash(key) % len(self._ordering)]

    async def get(self, key: str) -> bytes | None:
        async with self._in_order(key), self._pool.connection() as db:
            return await _get(db, key)

    async def update(self, key: str, change: Rewrite, events: Events = ()) -> bytes | None:
        raw = _raw(key)
        async with self._in_order(key), self._pool.locked(raw.hex()) as db:
            old = await _get(db, key)
            new = change(old)
            if new == old:
                return new
            if new is None:
                await db.execute("DELETE FROM tailroom_documents WHERE key = $1", raw)
            else:
                await db.execute(
                    "INSERT INTO tailroom_documents VALUES ($1, $2) "
                    "ON CONFLICT (key) DO UPDATE SET body = $2",
                    *(raw, new),
                )
            await activity.insert(db, events)
            await db.execute(schema.NOTIFY, document_notice(raw))
            return new

    async def scan(self, prefix: str) -> list[tuple[str, bytes]]:
        query = "SELECT key, body FROM tailroom_documents WHERE key >= $1 AND key < $2 ORDER BY key"
        rows = await self._pool.fetch(query, _raw(prefix), _raw(prefix) + b"\xff")
        found = {key.decode(errors="surrogatepass"): body for key, body in rows}
        return [(key, up_to_date(key, body)) for key, body in found.items()]

    async def append(
        self, room: str, entries: list[Entry], written: Callable[[], None] | None = None
    ) -> bool:
        query = "SELECT tailroom_append($1, $2, $3, $4, $5, $6, $7, $8)"
        rows = [
            (each.cursor.seq, each.run.size, each.run.ids, encode_entry(each), each.parent)
            for each in entries
        ]
        values = (room, self.writer, entries[0].first - 1, *zip(*rows, strict=True))
        while True:
            async with self._pool.connection() as db:
                stored: bool | None = await db.fetchval(query, *values)
            if stored and written:
                written()
            if stored is not None:
                return stored
            await asyncio.sleep(_TURN_WAIT)

    async def read(self, room: str, after: int, size: int) -> list[Entry]:
        entries = await self._page(schema.READ, room, after, size)
        if entries:
            # A line must not reach a seat that another relay revoked before it was written.
            await self.changes.settle()
        return entries

    async def read_back(self, room: str, before: int, size: int) -> list[Entry]:
        return await self._page(schema.READ_BACK, room, before, size)

    async def holds(self, room: str, cursor: LogPlace) -> bool:
        """Whether the log still passes through a place where it once ended."""
        entries = await self._page(schema.READ, room, cursor.seq - 1, 1)
        return cursor in (LogPlace(), *(entry.cursor for entry in entries))

    async def _page(self, query: str, *values: object) -> list[Entry]:
        return [decode_entry(body) for (body,) in await self._pool.fetch(query, *values)]

    async def ids(self, room: str) -> tuple[bytes, LogPlace]:
        rows = await self._pool.fetch(schema.IDS, room)
        return (rows[0][0], decode_entry(rows[0][1]).cursor) if rows else (b"", LogPlace())

    async def updates(self, room: str) -> list[Entry]:
        query = "SELECT body FROM tailroom_entries WHERE room = $1 AND parent > 0 ORDER BY seq"
        return await self._page(query, room)

    async def rewrite(self, room: str, entries: list[Entry]) -> None:
        query = "UPDATE tailroom_entries SET body = $3, size = $4 WHERE room = $1 AND seq = $2"
        rows = [(room, entry.cursor.seq, encode_entry(entry), entry.run.size) for entry in entries]
        async with self._pool.connection() as db:
            await db.executemany(query, rows)

    async def drop(self, room: str) -> None:
        async with self._pool.locked(room) as db:
            await db.execute("DELETE FROM tailroom_entries WHERE room = $1", room)
            await db.execute("DELETE FROM tailroom_turns WHERE room = $1", room)
            await db.execute("DELETE FROM tailroom_files WHERE room = $1", room)
            await db.execute("DELETE FROM tailroom_sightings WHERE uid = $1", room)

    async def shrink(self) -> None:
        """The caches are the server's."""

    async def close(self) -> None:
        self._pool.terminate()


async def _get(db: Db, key: str) -> bytes | None:
    body = await db.fetchval("SELECT body FROM tailroom_documents WHERE key = $1", _raw(key))
    return None if body is None else up_to_date(key, body)


def _raw(key: str) -> bytes:
    """Keys hold what callers sent, and PostgreSQL's text takes no NUL."""
    return key.encode(errors="surrogatepass")


def _opening_failure(error: Exception) -> TailroomError:
    if isinstance(error, TailroomError):
        return error
    if isinstance(error, StoreError) and not isinstance(error.__cause__, ValueError):
        return TailroomError(
            f"the database cannot be used ({error}); check that PostgreSQL is running, and the "
            "host, user, password and database in its URL",
            "storage",
        )
    return TailroomError(
        "the database URL is not valid; use postgresql://USER:PASSWORD@HOST:PORT/NAME, with "
        "characters such as @ / ? # in the password percent-encoded",
        "usage",
    )
