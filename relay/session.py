"""One bridge's conversation with the relay, over any channel."""

import asyncio
from collections import deque

from tailroom import wire
from tailroom.errors import TailroomError
from tailroom.relay.hub import Hub
from tailroom.relay.ops import Peer, operation
from tailroom.relay.room import Caller, Room
from tailroom.relay.store import Entry, StoreError
from tailroom.tasks import Tasks, import_all

import_all("tailroom.relay.ops")

# Publishes that may await the disk. Past this the connection is not read, which slows the sender.
_IN_FLIGHT = 16
_MAX_ROOMS = 4096


def storage_failure(error: StoreError) -> TailroomError:
    return TailroomError(f"the relay cannot use its storage: {error}", "storage")


async def serve_remote(hub: Hub, channel: wire.Channel) -> None:
    """Serves a bridge in another process, by whichever route it came."""
    await Session(Peer(hub), channel).serve()


class Session:
    def __init__(self, peer: Peer, channel: wire.Channel) -> None:
        self.peer = peer
        self.channel = channel
        # Set once the peer has shown a credential.
        self.authenticated = asyncio.Event()
        self._subscriptions: dict[str, _Subscription] = {}
        self._unwritten: deque[asyncio.Future[list[Entry]]] = deque()
        self._tasks = Tasks()

    async def serve(self) -> None:
        """Returns when the peer is gone, or has broken the protocol."""
        try:
            while True:
                await self._handle(await self.channel.receive())
        except (ConnectionError, TailroomError):
            return
        finally:
            await self._tasks.stop()
            await self.channel.close()

    async def _handle(self, frame: wire.Frame) -> None:
        match frame:
            case wire.Publish():
                # After a Close, frames that were already on their way are dropped.
                if (subscription := self._subscriptions.get(frame.room)) and subscription.is_open:
                    self._unwritten.append(subscription.publish(frame))
                    while self._unwritten and self._unwritten[0].done():
                        self._unwritten.popleft()
                    if len(self._unwritten) > _IN_FLIGHT:
                        await asyncio.wait([self._unwritten[0]])
            case wire.Open():
                await self._open(frame)
            case wire.Close():
                self._drop(frame.room)
            case wire.Call():
                await self.channel.send(await self._call(frame))
            case wire.Ping():
                urls = self.peer.hub.urls() if self._subscriptions else []
                await self.channel.send(wire.Pong(urls))
            case _:
                raise TailroomError("only a relay sends that frame", "bad_frame")

    async def _open(self, frame: wire.Open) -> None:
        self._drop(frame.room)
        try:
            if len(self._subscriptions) >= _MAX_ROOMS:
                raise TailroomError(f"one connection opens at most {_MAX_ROOMS} rooms", "too_many")
            room = await self.peer.hub.room(frame.room)
            subscription = _Subscription(self.channel, room, frame.tokens)
            known = await room.log.holds(frame.cursor)
        except (TailroomError, StoreError) as error:
            await self.channel.send(_closing(frame.room, error))
            return
        self.authenticated.set()
        await self.channel.send(wire.Opened(frame.room, reset=not known))
        self._subscriptions[frame.room] = subscription
        start = frame.cursor if known else wire.Cursor()
        subscription.task = self._tasks.start(subscription.feed(start))

    def _drop(self, room: str) -> None:
        if subscription := self._subscriptions.pop(room, None):
            subscription.task.cancel()

    async def _call(self, call: wire.Call) -> wire.Reply:
        try:
            result = await operation.run(self.peer, call.op, call.args)
        except (TailroomError, StoreError) as error:
            failure = storage_failure(error) if isinstance(error, StoreError) else error
            return wire.Reply(call.n, code=failure.code, reason=str(failure))
        self.authenticated.set()
        return wire.Reply(call.n, result)


def _closing(room: str, error: TailroomError | StoreError) -> wire.Close:
    failure = storage_failure(error) if isinstance(error, StoreError) else error
    return wire.Close(room, failure.code, str(failure))


class _Subscription:
    """One room on one connection. It reads the log at its own pace, so it holds up nobody."""

    task: asyncio.Task[None]

    def __init__(self, channel: wire.Channel, room: Room, tokens: list[str]) -> None:
        self._channel = channel
        self._room = room
        self._tokens = tokens
        self._caller, self._revision = room.admit(*tokens), room.revision
        self._failure: TailroomError | StoreError | None = None
        # Each waits for the line number up to which the log holds what it acknowledges, so that a
        # mirror's cursor always covers what it was told is safe.
        self._acks: deque[tuple[int, wire.Ack]] = deque()
        # The entries that this connection sent, and so does not need back.
        self._own: set[int] = set()
        self._wake = asyncio.Event()

    @property
    def is_open(self) -> bool:
        try:
            self._current_caller()
        except (TailroomError, StoreError):
            return False
        return True

    def _current_caller(self) -> Caller:
        if self._failure:
            raise self._failure
        if self._revision != self._room.revision:
            self._caller, self._revision = self._room.admit(*self._tokens), self._room.revision
        return self._caller

    def publish(self, frame: wire.Publish) -> asyncio.Future[list[Entry]]:
        caller = self._current_caller()
        refused = {at: why for at, run in enumerate(frame.runs) if (why := caller.refusal(run))}
        runs = [run for at, run in enumerate(frame.runs) if at not in refused]
        seat = runs[0].by if runs and not caller.is_host else caller.names[0]

        def stored(entries: list[Entry]) -> None:
            self._own.update(entry.cursor.seq for entry in entries)
            self._acks.append((self._room.log.head.seq, wire.Ack(frame.room, frame.n, refused)))

        written = self._room.log.publish(runs, seat, stored=stored)
        written.add_done_callback(self._note_failure)
        return written

    def _note_failure(self, written: asyncio.Future[list[Entry]]) -> None:
        if not written.cancelled() and isinstance(error := written.exception(), StoreError):
            self._failure = error
            self._wake.set()

    async def feed(self, cursor: wire.Cursor) -> None:
        try:
            with self._room.attend(self._caller) as self._wake:
                await self._feed(cursor)
        except (TailroomError, StoreError) as error:
            self._failure = error
            await self._channel.send(_closing(self._room.uid, error))

    async def _feed(self, cursor: wire.Cursor) -> None:
        room, send = self._room, self._channel.send
        told, first = -1, True
        while True:
            self._wake.clear()
            if self._acks:
                # Lets those who are waiting for the lines hear first.
                await asyncio.sleep(0)
            entries = await room.log.read(cursor.seq)
            caller = self._current_caller()
            # News of the ending must not overtake the lines before it.
            if told != room.revision and not (entries and room.charter.ended):
                told = room.revision
                await send(wire.Info(room.uid, room.info, caller.names))
            if entries or first:
                runs = [entry.run for entry in entries if entry.cursor.seq not in self._own]
                self._own.difference_update(entry.cursor.seq for entry in entries)
                cursor, first = entries[-1].cursor if entries else cursor, False
                await send(wire.Lines(room.uid, runs, cursor, room.log.head.seq))
            while self._acks and self._acks[0][0] <= cursor.seq:
                await send(self._acks.popleft()[1])
            if cursor.seq >= room.log.head.seq and told == room.revision and not self._acks:
                await self._wake.wait()
            else:
                await asyncio.sleep(0)
