"""The link's own life, against channels that do as the test says."""

import asyncio

import pytest

from tailroom.bridge.transport.link import Link
from tailroom.bridge.transport.types import Connection
from tailroom.protocol import frames
from tailroom.protocol.channels import memory_pair


@pytest.mark.parametrize("turns", range(10))
async def test_it_closes_at_any_moment_of_losing_its_connection(turns):
    relay_ends = asyncio.Queue()

    async def dial(_):
        ours, theirs = memory_pair()
        relay_ends.put_nowait(theirs)
        return Connection(ours, "direct")

    link = Link(frames.Address(), dial)
    relay = await relay_ends.get()
    link.send(frames.Ping())
    await relay.receive()
    await relay.close()
    for _ in range(turns):
        await asyncio.sleep(0)
    done, _ = await asyncio.wait([asyncio.create_task(link.close())], timeout=30)
    assert done
