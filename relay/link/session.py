"""One bridge's conversation with the relay, over any channel."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable

from tailroom import version
from tailroom.errors import TailroomError
from tailroom.platform.tasks import Tasks
from tailroom.protocol import frames
from tailroom.protocol.channels import WireChannel
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.relay import limits
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import paging
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller, Credentials, LiveRoom
from tailroom.relay.storage.base import Entry, StoreError, as_failure

# Publishes that may await the disk. Past this the connection is not read, which slows the sender.
_IN_FLIGHT = 16
_MAX_ROOMS = 4096
# A bridge whose pings wait, for its rate or behind a large write, must not take the relay for dead.
# This is a little more than the time between pings.
_REASSURE_AFTER = 3.5


async def serve_remote(
    registry: Registry,
    channel: WireChannel,
    allow: Callable[[int | None], None],
    origin: EntryMeta | None = None,
    pongs_early: bool = False,
) -> None:
    """Serves a bridge in another process, by whichever route it came.

    `allow` bounds the bytes that the channel takes in, or lifts the bound.
    """
    session = LinkSession(Peer(registry, origin=origin or {}), channel)
    channel.on_bytes = session.reassure
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None) as deadline:

            def turn_away() -> None:
                deadline.reschedule(0)

            def let_in() -> None:
                registry.unauthenticated.leave(turn_away)
                allow(None)

            allow(limits.STRANGERS_BYTES)
            registry.unauthenticated.enter(turn_away)
            session.authenticated = let_in
            try:
                await session.serve(pongs_early)
            finally:
                registry.unauthenticated.leave(turn_away)


class LinkSession:
    def __init__(self, peer: Peer, channel: frames.Channel) -> None:
        self.peer = peer
        self.channel = channel
        # Called whenever the peer shows a credential.
        self.authenticated: Callable[[], None] = lambda: None
        # The peer's, as its pings tell it.
        self._version = version.PROTOCOL if peer.local else 1
        self._subscriptions: dict[str, _Subscription] = {}
        self._unwritten: list[asyncio.Future[list[Entry]]] = []
        self._tasks = Tasks()
        self._answered_at = time.monotonic()
        self._has_ponged_early = False

    async def serve(self, pongs_early: bool = False) -> None:
        """Returns when the peer is gone, or has broken the protocol."""
        try:
            if pongs_early:
                await self._pong()
                self._has_ponged_early = True
            while True:
                await self._handle(await self.channel.receive())
        except (ConnectionError, TailroomError, StoreError):
            return
        finally:
            self._answered_at = float("inf")
            await self._tasks.stop()
            await self.channel.close()

    async def _handle(self, frame: frames.Frame) -> None:
        match frame:
            case frames.Publish():
                await self._publish(frame)
            case frames.Open():
                await self._open(frame)
            case frames.Close():
                self._drop(frame.room)
            case frames.Call():
                await self.channel.send(await self._call(frame))
            case frames.Ping():
                self._version = frame.version
                if not self._has_ponged_early:
                    await self._pong()
                self._has_ponged_early = False
            case _:
                raise TailroomError("only a relay sends that frame", "bad_frame")

    def reassure(self) -> None:
        now = time.monotonic()
        if now > self._answered_at + _REASSURE_AFTER and self._subscriptions:
            self._answered_at = now
            self._tasks.start(self.channel.send(frames.Alive()))

    async def _pong(self) -> None:
        self._answered_at = time.monotonic()
        urls = self.peer.registry.urls() if self._subscriptions else []
        await self.channel.send(frames.Pong(urls, version.PROTOCOL))

    def _check_version(self) -> None:
        """Each Open and Call is refused, since those are the answers that version 1 shows."""
        if self._version != version.PROTOCOL:
            raise version.mismatch(self._version, version.PROTOCOL)

    async def _publish(self, frame: frames.Publish) -> None:
        if self.peer.registry.catch_up:
            await self.peer.registry.catch_up(frame.room)
        # After a Close, frames that were already on their way are dropped.
        if not (subscription := self._subscriptions.get(frame.room)):
            return
        try:
            size = sum(run.size for run in frame.runs)
            while not self.peer.local and (wait := subscription.charge(size)):
                await asyncio.sleep(min(wait, 1))
                self.reassure()
            self._unwritten.append(subscription.publish(frame, self.peer.origin))
        except (TailroomError, StoreError) as error:
            subscription.fail(error)
        # One room's commit may take long, while the others' come and go.
        self._unwritten = [each for each in self._unwritten if not each.done()]
        if len(self._unwritten) > _IN_FLIGHT:
            await asyncio.wait(self._unwritten, return_when=asyncio.FIRST_COMPLETED)

    async def _open(self, frame: frames.Open) -> None:
        self._drop(frame.room)
        try:
            self._check_version()
            if len(self._subscriptions) >= _MAX_ROOMS:
                raise TailroomError(f"one connection opens at most {_MAX_ROOMS} rooms", "too_many")
            room = await self.peer.registry.room(frame.room)
            subscription = _Subscription(self.channel, room, frame.tokens)
            known = await room.log.holds(frame.cursor)
        except (TailroomError, StoreError) as error:
            await self.channel.send(_closing(frame.room, error))
            return
        self.authenticated()
        await self.channel.send(frames.Opened(frame.room, reset=not known))
        self._subscriptions[frame.room] = subscription
        start = frame.cursor if known else frames.LogPlace()
        subscription.task = self._tasks.start(subscription.feed(start))

    def _drop(self, room: str) -> None:
        if subscription := self._subscriptions.pop(room, None):
            subscription.task.cancel()

    async def _call(self, call: frames.Call) -> frames.Reply:
        try:
            self._check_version()
            limits.check_nesting(call.args)
            result = await CALLS.answer(self.peer, call.op, call.args)
        except (TailroomError, StoreError) as error:
            failure = as_failure(error)
            return frames.Reply(call.n, code=failure.code, reason=str(failure))
        self.authenticated()
        return frames.Reply(call.n, result)


def _closing(room: str, error: TailroomError | StoreError) -> frames.Close:
    failure = as_failure(error)
    return frames.Close(room, failure.code, str(failure))


class _Subscription:
    """One room on one connection. It reads the log at its own pace, so it holds up nobody."""

    task: asyncio.Task[None]

    def __init__(self, channel: frames.Channel, room: LiveRoom, tokens: list[str]) -> None:
        self._channel = channel
        self._room = room
        self._credentials = Credentials(room, tokens)
        self._failure: TailroomError | StoreError | None = None
        # Each waits for the line number up to which the log holds what it acknowledges, so that a
        # mirror's cursor always covers what it was told is safe.
        self._acks: deque[tuple[int, frames.Ack]] = deque()
        # The entries that this connection sent, and so does not need back.
        self._own: set[int] = set()
        self._wake = asyncio.Event()

    def _current_caller(self) -> Caller:
        if self._failure:
            raise self._failure
        return self._credentials.current()

    def fail(self, error: TailroomError | StoreError) -> None:
        """Closes the room on this connection. The bridge keeps its lines, and opens it again."""
        self._failure = error
        self._wake.set()

    def charge(self, size: int) -> float:
        """The seconds until the seat may send again, or 0 if it may now."""
        return self._room.bucket(self._current_caller().names[0]).take(size)

    def publish(self, frame: frames.Publish, origin: EntryMeta) -> asyncio.Future[list[Entry]]:
        caller = self._current_caller()
        if (allowance := self._room.log.allowance) and not all(run.forget for run in frame.runs):
            allowance.check(sum(run.size for run in frame.runs))
        refused = {at: why for at, run in enumerate(frame.runs) if (why := caller.refusal(run))}
        runs = [run for at, run in enumerate(frame.runs) if at not in refused]
        seat = caller.names[0] if caller.is_host else ""

        def stored(entries: list[Entry]) -> None:
            self._own.update(entry.cursor.seq for entry in entries)

        def finished(written: asyncio.Future[list[Entry]]) -> None:
            if written.cancelled():
                return
            if isinstance(error := written.exception(), StoreError):
                self.fail(error)
            else:
                self._acks.append(
                    (self._room.log.head.seq, frames.Ack(frame.room, frame.n, refused))
                )
                self._wake.set()

        written = self._room.log.publish(runs, seat, origin, stored)
        written.add_done_callback(finished)
        return written

    async def feed(self, cursor: frames.LogPlace) -> None:
        try:
            with self._room.attend(self._current_caller(), self._wake):
                await self._feed(cursor)
        except (TailroomError, StoreError) as error:
            self._failure = error
            await self._channel.send(_closing(self._room.uid, error))

    async def _rest_of_run(self, last: Entry) -> list[Entry]:
        more = await self._room.log.read(last.cursor.seq)
        if not more:
            raise StoreError("the room's log was deleted or rolled back")
        return more[: next((at + 1 for at, each in enumerate(more) if not each.continues), None)]

    async def _feed(self, cursor: frames.LogPlace) -> None:
        room, send = self._room, self._channel.send
        told, first = -1, True
        while True:
            self._wake.clear()
            if self._own and not self._acks:
                # Lets subscribers get these lines before the sender gets its acknowledgement.
                await asyncio.sleep(0)
            entries = await room.log.read(cursor.seq)
            while entries and entries[-1].continues:
                entries += await self._rest_of_run(entries[-1])
            caller = self._current_caller()
            if room.presence.take_news(self._wake):
                told = -1
            # News of the ending must not overtake the lines before it.
            if told != room.revision and not (entries and room.config.ended):
                told = room.revision
                await send(frames.Info(room.uid, room.info, caller.names, time.time()))
            if entries or first:
                runs = paging.rejoined([e for e in entries if e.cursor.seq not in self._own])
                self._own.difference_update(entry.cursor.seq for entry in entries)
                cursor, first = entries[-1].cursor if entries else cursor, False
                await send(frames.Lines(room.uid, runs, cursor, room.log.head.seq))
            while self._acks and self._acks[0][0] <= cursor.seq:
                await send(self._acks.popleft()[1])
            if cursor.seq >= room.log.head.seq and told == room.revision and not self._acks:
                await self._wake.wait()
            else:
                await asyncio.sleep(0)
