"""One connection to one relay, shared by its rooms, and made again whenever it is lost."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import tenacity

from tailroom import wire
from tailroom.bridge.routes import Connection
from tailroom.errors import TailroomError, explain
from tailroom.tasks import Tasks

Dial = Callable[[wire.Address], Awaitable[Connection]]

_PING_EVERY = 4.0
_SILENCE = 10.0
_CALL_TIMEOUT = 30.0
_WAIT_FOR_LINK = 5.0


class Subscriber(Protocol):
    def link_up(self) -> None: ...

    def link_down(self, why: str) -> None: ...

    def hear(self, frame: wire.Frame) -> None: ...


class Link:
    def __init__(self, address: wire.Address, dial: Dial) -> None:
        self.address = address
        self.rooms: dict[str, Subscriber] = {}
        self.connection: Connection | None = None
        self.why_down = "connecting"
        self.round_trip: float | None = None
        self._dial = dial
        self._outbox: asyncio.Queue[wire.Frame] = asyncio.Queue()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()
        self._up, self._hurry = asyncio.Event(), asyncio.Event()
        self._heard = self._pinged = 0.0
        self._tasks = Tasks()
        self._tasks.start(self._keep_up())

    async def close(self) -> None:
        await self._tasks.stop()

    def send(self, frame: wire.Frame) -> None:
        """Dropped while the link is down. Senders start over at `link_up`."""
        if self.connection:
            self._outbox.put_nowait(frame)

    async def call(self, op: str, **args: Any) -> Any:
        """Runs an operation of `tailroom.relay.ops`."""
        n = next(self._numbers)
        try:
            if not self.connection:
                self._hurry.set()
                await asyncio.wait_for(self._up.wait(), _WAIT_FOR_LINK)
            self._calls[n] = asyncio.get_running_loop().create_future()
            self.send(wire.Call(n, op, args))
            return await asyncio.wait_for(self._calls[n], _CALL_TIMEOUT)
        except TimeoutError:
            raise self._unreachable() from None
        finally:
            self._calls.pop(n, None)

    def _unreachable(self) -> TailroomError:
        return TailroomError(f"the relay cannot be reached: {self.why_down}", "unreachable")

    async def _keep_up(self) -> None:
        while True:
            retrying = tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception_type(ConnectionError),
                wait=tenacity.wait_random_exponential(0.05, max=2),
                sleep=self._pause,
            )
            await retrying(self._attempt)

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._hurry.wait(), seconds)
        self._hurry.clear()

    async def _attempt(self) -> None:
        """Returns after a connection that lasted. One that failed at once is retried slowly."""
        started = time.monotonic()
        try:
            await self._converse(await self._dial(self.address))
        except* (OSError, TailroomError) as errors:
            self._went_down(explain(errors.exceptions[0]))
        if time.monotonic() - started < _SILENCE:
            raise ConnectionError(self.why_down)

    async def _converse(self, connection: Connection) -> None:
        self.connection, self._outbox = connection, asyncio.Queue()
        self._heard, self.why_down = time.monotonic(), "it does not answer"
        self._up.set()
        try:
            for room in self.rooms.values():
                room.link_up()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._read(connection.channel))
                group.create_task(self._write(connection.channel))
                group.create_task(self._ping())
        finally:
            self.connection, self.round_trip = None, None
            self._up.clear()
            await connection.channel.close()

    def _went_down(self, why: str) -> None:
        self.why_down = why
        for call in self._calls.values():
            if not call.done():
                call.set_exception(self._unreachable())
        for room in self.rooms.values():
            room.link_down(why)

    async def _read(self, channel: wire.Channel) -> None:
        while True:
            frame = await channel.receive()
            self._heard = time.monotonic()
            match frame:
                case wire.Opened() | wire.Lines() | wire.Ack() | wire.Info() | wire.Close():
                    if room := self.rooms.get(frame.room):
                        room.hear(frame)
                case wire.Reply() if (call := self._calls.get(frame.n)) and not call.done():
                    if frame.code:
                        call.set_exception(TailroomError(frame.reason, frame.code))
                    else:
                        call.set_result(frame.result)
                case wire.Pong():
                    self.round_trip = self._heard - self._pinged
            # A backlog of frames must not keep the other rooms waiting.
            await asyncio.sleep(0)

    async def _write(self, channel: wire.Channel) -> None:
        while True:
            await channel.send(await self._outbox.get())

    async def _ping(self) -> None:
        while time.monotonic() - self._heard < _SILENCE:
            self._pinged = time.monotonic()
            self.send(wire.Ping())
            await asyncio.sleep(_PING_EVERY)
        raise ConnectionError("the relay went silent")
