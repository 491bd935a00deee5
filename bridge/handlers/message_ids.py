"""The relay's ids for messages in a file."""

import asyncio
import contextlib

from tailroom.bridge.daemon import Daemon
from tailroom.control import requests
from tailroom.protocol import calls

# Seconds for which lines that were just written may be on their way, and the relay may take.
_SENDING, _ANSWER = 1.0, 5.0
_IDS_A_CALL = 50_000


async def message_ids(daemon: Daemon, request: requests.MessageIds) -> list[int | None]:
    room = daemon.room(request.file)
    found: list[int | None] = []
    room.runner.step()
    await daemon.finish_sending(room, patience=_SENDING)
    if room.is_open and room.runner.mirror:
        ids = await room.runner.ids_at(request.offsets)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER):
                for start in range(0, len(ids), _IDS_A_CALL):
                    part = b"".join(ids[start : start + _IDS_A_CALL])
                    found += await room.call(calls.Numbers(part))
    return found + [None] * (len(request.offsets) - len(found))
