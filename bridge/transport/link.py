"""One connection to one relay, shared by its rooms, and made again whenever it is lost."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Protocol

import tenacity

from tailroom import version
from tailroom.bridge.transport import race, relay_urls
from tailroom.bridge.transport.types import Connection, UnreachableError
from tailroom.errors import TailroomError, explain
from tailroom.platform.tasks import Tasks, together, wait_at_most
from tailroom.protocol import frames
from tailroom.protocol.calls import RelayCall
from tailroom.protocol.channels import WireChannel
from tailroom.protocol.rpc import Reply

Dial = Callable[[frames.Address], Awaitable[Connection]]

_PING_EVERY = 3.0
_SILENCE = 8.0
# A connection that ends sooner than this is not made again at once.
_LASTING = 1.0
# The wait between tries at a better route doubles up to these, by the route in use.
_PROBE_FIRST, _PROBE_AT_MOST, _PROBE_WHILE_DIRECT = 1.0, 8.0, 60.0
# Quick for as long as a restart takes, eager for a minute, and then easy on the battery.
_BACKOFF = tenacity.wait_chain(
    *[tenacity.wait_random(0.02, 0.15)] * 20,
    *[tenacity.wait_random(0.2, 2)] * 55,
    tenacity.wait_random(3, 6),
)
_CALL_TIMEOUT = 30.0
_WAIT_FOR_LINK = 5.0
_CONNECTING = "connecting"


class Subscriber(Protocol):
    def link_up(self) -> None: ...

    def link_down(self, why: str) -> None: ...

    def hear(self, frame: frames.Frame) -> None: ...


class Link:
    def __init__(self, address: frames.Address, dial: Dial) -> None:
        self.address = address
        self.rooms: dict[str, Subscriber] = {}
        self.connection: Connection | None = None
        self.why_down = _CONNECTING
        # Set while the relay speaks another version of the protocol.
        self.mismatch: TailroomError | None = None
        self.round_trip: float | None = None
        # What the other candidates did when they were last tried, by route.
        self.failed: dict[str, str] = {}
        # Each is called when the relay has told of other URLs.
        self.on_moved: set[Callable[[], None]] = set()
        self._dial = dial
        self._successor: Connection | None = None
        self._has_dialled = self._is_closed = False
        self._outbox: asyncio.Queue[frames.Frame] = asyncio.Queue()
        self._calls: dict[int, asyncio.Future[object]] = {}
        self._repeatable: set[int] = set()
        self._numbers = itertools.count()
        # Set when a relay has answered, if only to say that its version differs.
        self._answered, self._hurry = asyncio.Event(), asyncio.Event()
        self._heard = self._since = 0.0
        self._pings: deque[float] = deque()
        self._tasks = Tasks()
        self._tasks.start(self._keep_up())

    async def close(self) -> None:
        self._is_closed = True
        await self._tasks.stop()
        if self._successor:
            await self._successor.channel.close()

    @property
    def has_failed(self) -> bool:
        """It is down, and not merely on its first try."""
        return not self.connection and self.why_down != _CONNECTING

    def start_with(self, connection: Connection) -> bool:
        """Whether the link, being new, takes this connection in place of its first dial."""
        is_new = not self._has_dialled and not self._successor
        if is_new:
            self._successor = connection
        return is_new

    def send(self, frame: frames.Frame) -> None:
        """Dropped while the link is down. Senders start over at `link_up`."""
        if self.connection:
            self._outbox.put_nowait(frame)

    async def call(self, call: RelayCall[Reply], is_repeatable: bool = False) -> Reply:
        """A move to a better route waits for the call to end, unless it `is_repeatable`."""
        return call.parse_reply(await self.exchange(call.op(), call.args(), is_repeatable))

    async def exchange(
        self, op: str, args: dict[str, object], is_repeatable: bool = False
    ) -> object:
        """A call and its reply, both as they are on the wire."""
        n = next(self._numbers)
        if is_repeatable:
            self._repeatable.add(n)
        try:
            if not self.connection:
                self._hurry.set()
                async with asyncio.timeout(_WAIT_FOR_LINK):
                    await self._answered.wait()
                if not self.connection:
                    raise self._unreachable()
            self._calls[n] = asyncio.get_running_loop().create_future()
            self.send(frames.Call(n, op, args))
            async with asyncio.timeout(_CALL_TIMEOUT):
                return await self._calls[n]
        except TimeoutError:
            raise self._unreachable() from None
        finally:
            self._calls.pop(n, None)
            self._repeatable.discard(n)

    def _unreachable(self) -> TailroomError:
        if self.mismatch:
            return TailroomError(str(self.mismatch), self.mismatch.code)
        return TailroomError(f"the relay cannot be reached: {self.why_down}", "unreachable")

    async def _keep_up(self) -> None:
        while True:
            retrying = tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception_type(ConnectionError),
                wait=_BACKOFF,
                sleep=self._pause,
            )
            await retrying(self._attempt)

    async def _pause(self, seconds: float) -> None:
        await wait_at_most(seconds, self._hurry)
        self._hurry.clear()

    async def _attempt(self) -> None:
        """Returns after a connection that lasted. One that failed at once is retried slowly."""
        self._since, self._has_dialled = 0.0, True
        connection, self._successor = self._successor, None
        try:
            connection = connection or await self._dial(self.address)
            await self._converse(connection)
        except* (OSError, TailroomError) as errors:
            error = errors.exceptions[0]
            self.mismatch = (
                error if isinstance(error, TailroomError) and error.code == "upgrade" else None
            )
            if self.mismatch:
                self.failed = {}
                self._answered.set()
                self._answered.clear()
            elif isinstance(error, UnreachableError):
                self.failed = error.failed
            elif connection and connection.candidate:
                self.failed = self.failed | {
                    connection.route: f"{connection.candidate}: {explain(error)}"
                }
            self._went_down(explain(error))
        # A task group that is cancelled while one of its tasks fails raises only the failure.
        if self._is_closed:
            raise asyncio.CancelledError
        if not self._successor and (not self._since or time.monotonic() - self._since < _LASTING):
            raise ConnectionError(self.why_down)

    async def _converse(self, connection: Connection) -> None:
        self.connection, self._outbox, self.failed = connection, asyncio.Queue(), connection.failed
        self._since = self._heard = time.monotonic()
        self.why_down, self.mismatch, self._pings = "it does not answer", None, deque()
        self._answered.set()
        if isinstance(connection.channel, WireChannel):
            connection.channel.on_bytes = self._note_life
        try:
            for room in self.rooms.values():
                room.link_up()
            await together(
                self._read(connection.channel),
                self._write(connection.channel),
                self._watch_for_silence(),
                *([self._look_for_better(connection)] if connection.candidate else []),
            )
        finally:
            self.connection, self.round_trip = None, None
            self._answered.clear()
            await connection.channel.close()

    async def _look_for_better(self, connection: Connection) -> None:
        pause = _PROBE_FIRST
        while not self._successor:
            await asyncio.sleep(pause)
            most = _PROBE_WHILE_DIRECT if connection.route == "direct" else _PROBE_AT_MOST
            pause = min(2 * pause, most)
            try:
                self._successor = await race.race(race.better_than(connection, self.address))
            except UnreachableError as error:
                self.failed = error.failed
            except TailroomError:
                continue  # Of several relays on one database, that one has another version.
        # Lines can be sent again, but a call cannot.
        while self._calls.keys() - self._repeatable:
            await asyncio.sleep(0.01)
        raise ConnectionError("moving to a better route")

    def _went_down(self, why: str) -> None:
        self.why_down = why
        for call in self._calls.values():
            if not call.done():
                call.set_exception(self._unreachable())
        for room in self.rooms.values():
            room.link_down(why)

    async def _read(self, channel: frames.Channel) -> None:
        while True:
            frame = await channel.receive()
            self._note_life()
            match frame:
                case (
                    frames.Opened() | frames.Lines() | frames.Ack() | frames.Info() | frames.Close()
                ):
                    if room := self.rooms.get(frame.room):
                        room.hear(frame)
                    # The relay tells its URLs only to those who have a room open.
                    if isinstance(frame, frames.Opened) and not self._pings:
                        self._ping()
                case frames.Reply() if (call := self._calls.get(frame.n)) and not call.done():
                    if frame.code:
                        call.set_exception(TailroomError(frame.reason, frame.code))
                    else:
                        call.set_result(frame.result)
                case frames.Pong() if self._pings:
                    self.round_trip = self._heard - self._pings.popleft()
                    self._note_urls(frame.urls)
            # A backlog of frames must not keep the other rooms waiting.
            await asyncio.sleep(0)

    async def _write(self, channel: frames.Channel) -> None:
        while True:
            await channel.send(await self._outbox.get())

    def _ping(self) -> None:
        self._pings.append(time.monotonic())
        self.send(frames.Ping(version.PROTOCOL))

    def _note_life(self) -> None:
        self._heard = time.monotonic()

    async def _watch_for_silence(self) -> None:
        while (left := self._heard + _SILENCE - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _PING_EVERY))
            self._ping()
        raise ConnectionError("the relay went silent")

    def _note_urls(self, told: list[str]) -> None:
        # Without a pin, a wrong URL could be given our credentials.
        if self.address.fingerprint and self.connection:
            urls = relay_urls.updated(self.address.urls, told, self.connection.url)
            if urls != self.address.urls:
                self.address.urls = urls
                for moved in self.on_moved:
                    moved()


async def call_once(address: frames.Address, call: RelayCall[Reply]) -> Reply:
    """Over a link of its own."""
    link = Link(address, race.dial)
    try:
        return await link.call(call)
    finally:
        await link.close()
