"""Up to Python 3.11.2, a timeout ends a task that is still marked as cancelled."""

import asyncio

from tailroom.bridge.transport.link import Link
from tailroom.bridge.transport.types import Connection
from tailroom.protocol import frames


class Broken:
    async def send(self, frame):
        pass

    async def receive(self):
        raise ConnectionResetError

    async def close(self):
        pass


async def test_a_lost_connection_leaves_no_mark_on_the_task_that_dials_again():
    marks = asyncio.Queue()

    async def dial(_):
        marks.put_nowait(asyncio.current_task().cancelling())
        return Connection(Broken(), "direct", "")

    link = Link(frames.Address([]), dial)
    try:
        assert [await marks.get(), await marks.get()] == [0, 0]
    finally:
        await link.close()
