"""What asyncpg raises, as what the relay expects."""

from collections.abc import Iterator
from contextlib import contextmanager

import asyncpg

from tailroom.errors import explain
from tailroom.relay.store import StoreError

# No call waits longer for a database that has gone silent.
TIMEOUT = 30.0


@contextmanager
def as_store_error() -> Iterator[None]:
    try:
        yield
    except (
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
        OSError,
    ) as error:
        raise StoreError(explain(error).partition("\n")[0]) from error
