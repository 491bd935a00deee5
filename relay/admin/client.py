"""Running an operator's operation on the store of a relay that is not running here."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterator

from tailroom.errors import TailroomError
from tailroom.protocol.rpc import Reply, Request
from tailroom.relay.admin import operations
from tailroom.relay.rooms import audit
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.server import lock_folder
from tailroom.relay.storage import databases
from tailroom.relay.storage.base import Store, StoreError, as_failure


@contextlib.asynccontextmanager
async def opened(folder: str, database: str, create: bool = False) -> AsyncIterator[Store]:
    if not (create or database or os.path.exists(os.path.join(folder, "relay.db"))):
        raise TailroomError(
            f"there is no relay's database in {folder}; give the relay's --data, or its --database",
            "not_found",
        )
    async with using(await databases.open_store(folder, database)) as store:
        yield store


@contextlib.contextmanager
def working_folder(folder: str) -> Iterator[str]:
    """With a database, a machine that runs no relay needs none of its own, and is left none."""
    with tempfile.TemporaryDirectory() as scratch:
        yield folder if os.path.isdir(folder) else scratch


@contextlib.asynccontextmanager
async def using(store: Store) -> AsyncIterator[Store]:
    try:
        yield store
    except StoreError as error:
        raise as_failure(error) from None
    finally:
        await store.close()


async def run(folder: str, database: str, request: Request[Reply]) -> Reply:
    audit.address.set(audit.ADMIN)
    async with opened(folder, database) as store:
        with working_folder(folder) as here, lock_folder(here):
            admin = operations.AdminContext(Registry(store), await databases.identity(here, store))
            return await operations.REQUESTS.call(admin, request)
