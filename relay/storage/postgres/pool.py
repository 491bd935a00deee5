"""Connections to PostgreSQL. Whatever goes wrong on one is raised as a StoreError."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypeAlias

import asyncpg

from tailroom.errors import explain
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.postgres import schema

Db: TypeAlias = "asyncpg.pool.PoolConnectionProxy[asyncpg.Record]"

_CONNECTIONS = 8
# No call waits longer for a database that has gone silent.
_TIMEOUT = 30.0
# What the promises rest on, whatever the server's defaults are.
_SETTINGS = {
    "synchronous_commit": "on",
    "default_transaction_isolation": "read committed",
    # A relay that freezes while it holds a lock must not stop the others.
    "idle_in_transaction_session_timeout": "10s",
    "jit": "off",
}


@contextmanager
def as_store_error() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise StoreError("the database does not answer") from error
    except (
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
        OSError,
    ) as error:
        raise StoreError(explain(error).partition("\n")[0]) from error


class ConnectionPool:
    def __init__(self, url: str) -> None:
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=_CONNECTIONS,
            timeout=10,
            server_settings={"application_name": "tailroom"},
            init=_apply_settings,
            reset=_keep_session,
        )

    async def open(self) -> None:
        await self._pool

    def terminate(self) -> None:
        self._pool.terminate()

    async def fetch(self, query: str, *values: object) -> list[asyncpg.Record]:
        async with self.connection() as db:
            return await db.fetch(query, *values)

    @asynccontextmanager
    async def connection(self, timeout: float | None = _TIMEOUT) -> AsyncIterator[Db]:
        with as_store_error():
            async with asyncio.timeout(timeout), self._pool.acquire() as db:
                try:
                    yield db
                except asyncio.CancelledError:
                    # asyncpg would wait for the server to confirm, which a silent one never does.
                    with suppress(asyncpg.InterfaceError):  # It is closed already.
                        db.terminate()
                    raise

    @asynccontextmanager
    async def locked(self, name: str, timeout: float | None = _TIMEOUT) -> AsyncIterator[Db]:
        """A transaction that no other of the same name overlaps, at any relay."""
        async with self.connection(timeout) as db:
            await db.execute("BEGIN")
            try:
                await db.execute(schema.LOCK, name)
                yield db
            except Exception:
                await db.execute("ROLLBACK")
                raise
            await db.execute("COMMIT")


async def _apply_settings(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """PgBouncer refuses these as startup parameters."""
    await connection.execute(";".join(f"SET {key} = '{value}'" for key, value in _SETTINGS.items()))


async def _keep_session(_connection: object) -> None:
    """Nothing here changes a session, so the pool can save the round trip that resets it."""
