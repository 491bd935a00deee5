"""Choosing among the ways to a relay."""

from tailroom import wire
from tailroom.bridge.routes import Connection, direct


async def dial(address: wire.Address) -> Connection:
    """Raises ConnectionError, saying what each way did."""
    return await direct.dial(address)
