"""A host's short conversation with a relay that its room has left."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

import msgspec
from msgspec.structs import replace

from tailroom.bridge.transport.link import Dial
from tailroom.errors import TailroomError
from tailroom.protocol import calls, frames
from tailroom.protocol.rpc import Reply
from tailroom.state.room_record import Record

_SILENCE = 60.0
# A copy that answers with one of these will never give its lines or its seats.
_CLOSED_FOR_GOOD = ("unknown_room", "suspended")


class CopyClosedError(TailroomError):
    pass


class OldRelay:
    """Any failure that may pass is an OSError."""

    def __init__(self, channel: frames.Channel, token: str) -> None:
        self._channel, self._token = channel, token

    async def call(self, call: calls.RelayCall[Reply]) -> Reply:
        await self._channel.send(frames.Call(0, call.op(), replace(call, token=self._token).args()))
        while not isinstance(frame := await self._receive(), frames.Reply):
            pass
        _check(frame)
        return call.parse_reply(frame.result)

    async def read(self, uid: str, take: Callable[[frames.Lines], object]) -> None:
        """All of a room's lines."""
        await self._channel.send(frames.Open(uid, [self._token], frames.LogPlace()))
        while True:
            frame = await self._receive()
            if isinstance(frame, frames.Close) and frame.room == uid:
                return _check(frame)
            if isinstance(frame, frames.Lines) and frame.room == uid:
                take(frame)
                if frame.cursor.seq >= frame.head:
                    return None

    async def _receive(self) -> frames.Frame:
        async with asyncio.timeout(_SILENCE):
            return await self._channel.receive()


def _check(frame: frames.Reply | frames.Close) -> None:
    if frame.code in _CLOSED_FOR_GOOD:
        raise CopyClosedError(frame.reason, frame.code)
    if frame.code:
        raise ConnectionError(frame.reason)


def address_in(record: Record) -> frames.Address:
    return msgspec.convert(record.relay or {}, frames.Address)


@contextlib.asynccontextmanager
async def reach(old: Record, dial: Dial) -> AsyncIterator[OldRelay]:
    try:
        channel = (await dial(address_in(old))).channel
    except TailroomError as error:
        raise ConnectionError(str(error)) from None
    try:
        yield OldRelay(channel, old.host_token)
    finally:
        await channel.close()
