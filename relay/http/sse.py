"""Server-sent events. Each stream reads the log at its own pace, so it holds up nobody."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from aiohttp import web

from tailroom.errors import TailroomError
from tailroom.relay.http import errors, schemas
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import StoreError, as_failure

_KEEP_ALIVE = 25.0
_PAGE = 500
_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
}

# Each message's id and JSON, and the line number up to which that covers the log.
Batch = tuple[list[tuple[int, bytes]], int]

# A room's subscribers mostly want the same batch. Forgetting moves the head, which is in the key.
_latest: WeakKeyDictionary[LiveRoom, tuple[tuple[int, int], Batch]] = WeakKeyDictionary()


async def batch_after(room: LiveRoom, number: int) -> Batch:
    key = (number, room.log.head.seq)
    if (latest := _latest.get(room)) and latest[0] == key:
        return latest[1]
    page = await history.after(room, number, _PAGE)
    events = [(each.id, schemas.encode(schemas.message(room, each))) for each in page.messages]
    batch = events, page.position if page.has_more else max(page.position, key[1])
    if not page.has_more:
        _latest[room] = key, batch
    return batch


async def serve(
    request: web.Request,
    wake: asyncio.Event,
    opening_id: bytes | None,
    news: Callable[[], Awaitable[bytes | None]],
) -> web.StreamResponse:
    """Sends what `news` gives. After None it waits for `wake`."""
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    loop, is_quiet = asyncio.get_running_loop(), False

    timer: asyncio.TimerHandle

    def tick() -> None:
        nonlocal timer, is_quiet
        timer, is_quiet = loop.call_later(_KEEP_ALIVE, tick), True
        wake.set()

    timer = loop.call_later(_KEEP_ALIVE, tick)
    with contextlib.suppress(ConnectionError):
        try:
            # With an id, a client that drops before the first message resumes from here.
            await response.write(b"id: %s\n\n" % opening_id if opening_id else b": open\n\n")
            while True:
                wake.clear()
                while (data := await news()) is not None:
                    await response.write(data)
                    if len(data) > 4096:
                        await asyncio.sleep(0)
                if is_quiet:
                    is_quiet = False
                    await response.write(b":\n\n")
                await wake.wait()
        except (TailroomError, StoreError) as error:
            told = schemas.encode(errors.describe(as_failure(error)))
            await response.write(b"event: error\ndata: %s\n\n" % told)
        finally:
            timer.cancel()
    return response
