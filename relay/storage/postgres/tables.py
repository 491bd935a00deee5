"""What each group of tables needs: a connection from the pool for each query."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import asyncpg
from asyncpg.pool import PoolConnectionProxy

Connect = Callable[[], AbstractAsyncContextManager["PoolConnectionProxy[asyncpg.Record]"]]


class Tables:
    def __init__(self, connection: Connect) -> None:
        self._connection = connection

    async def _fetch(self, query: str, *values: object) -> list[asyncpg.Record]:
        async with self._connection() as db:
            return await db.fetch(query, *values)
