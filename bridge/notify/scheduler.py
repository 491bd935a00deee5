"""When one destination is sent to: bursts are gathered, and failures are tried again."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from functools import partial

from tailroom.bridge.notify import sending
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError, explain
from tailroom.platform import threads
from tailroom.platform.tasks import wait_at_most
from tailroom.state.notify_files import Destination, Unsent

log = logging.getLogger("tailroom")

# Seconds. A burst ends with a lull, and is not waited for longer than this.
_LULL, _MAX_GATHER = 0.06, 2.0
# Past this many in a minute, notifications keep this many seconds apart.
_A_MINUTE, _APART = 20, 5.0
_FIRST_RETRY, _LAST_RETRY = 1.0, 300.0
# Seconds after which `status` tells of a try, and for which a try that is under way delays a stop.
_SLOW, _GRACE = 3.0, 0.5


class SendScheduler:
    def __init__(self, room: ServedRoom, destination: Destination) -> None:
        self.destination, self._room = destination, room
        self.label = f"notifying {destination.name} by {sending.label(destination)}"
        self.due = asyncio.Event()
        self._failure: str | None = None
        self._busy_since: float | None = None
        self._sent: deque[float] = deque(maxlen=_A_MINUTE)

    @property
    def problem(self) -> str | None:
        busy = time.monotonic() - (self._busy_since or time.monotonic())
        return self._failure or (f"not done after {busy:.0f} s" if busy > _SLOW else None)

    async def run(self) -> None:
        with contextlib.suppress(TailroomError):
            await threads.in_thread(partial(sending.prepare, self.destination))
        while True:
            await self._gather()
            if Unsent(self._room.record.file, self.destination).load():
                await self._deliver()
            await self.due.wait()

    async def _gather(self) -> None:
        now = time.monotonic()
        if len(self._sent) == _A_MINUTE and now < self._sent[0] + 60:
            await asyncio.sleep(self._sent[-1] + _APART - now)
        while self.due.is_set() and time.monotonic() < now + _MAX_GATHER:
            self.due.clear()
            await wait_at_most(_LULL, self.due)

    async def _deliver(self) -> None:
        pause = _FIRST_RETRY
        while error := await self._try():
            is_paused = isinstance(error, TailroomError) and error.code == sending.PAUSED
            failure = explain(error) + ("" if is_paused else "; it will be tried again")
            if failure != self._failure:
                log.warning("%s: %s: %s", self._room.record.label, self.label, failure)
            self._note(failure)
            await asyncio.sleep(_FIRST_RETRY if is_paused else pause)
            pause = pause if is_paused else min(2 * pause, _LAST_RETRY)
        self._note(None)
        self._sent.append(time.monotonic())

    async def _try(self) -> TailroomError | OSError | None:
        send = partial(sending.send, self._room.record, self.destination)
        attempt = asyncio.create_task(threads.in_thread(send))
        self._busy_since = time.monotonic()
        try:
            await asyncio.shield(attempt)
        except (TailroomError, OSError) as error:
            return error
        except asyncio.CancelledError:
            # What has just arrived should be struck off, or the next start would send it again.
            with contextlib.suppress(TailroomError, OSError):
                async with asyncio.timeout(_GRACE):
                    await attempt
            raise
        finally:
            self._busy_since = None
        return None

    def _note(self, failure: str | None) -> None:
        if failure != self._failure:
            self._failure = failure
            self._room.tell_listeners()
