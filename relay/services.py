"""Work that runs for as long as a relay does. Every module here is loaded at start."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.relay.server import Relay

services: list[Callable[["Relay"], AbstractAsyncContextManager[None]]] = []


def service(run: Callable[["Relay"], AsyncIterator[None]]) -> None:
    """Registers a generator that sets up, yields while the relay listens, and cleans up."""
    services.append(asynccontextmanager(run))
