"""What asyncpg raises, as what the relay expects."""

from collections.abc import Iterator
from contextlib import contextmanager

import asyncpg

from tailroom.errors import explain
from tailroom.relay.storage.base import StoreError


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
