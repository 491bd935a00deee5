"""Deleting the copy of a room that its host has moved or left, however long its relay is away."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

import msgspec
import tenacity

from tailroom.bridge.attachments import rescue
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport.link import Dial
from tailroom.errors import TailroomError
from tailroom.protocol import calls, frames
from tailroom.state import home, pending_deletes, room_record
from tailroom.state.room_record import Record

_RETRY_FIRST, _RETRY_AT_MOST = 0.1, 5.0
_SILENCE = 60.0
# A copy that answers with one of these will never give its lines.
_CLOSED_FOR_GOOD = ("unknown_room", "suspended")


class OldCopyDeleter:
    def __init__(self, old: Record, dial: Dial, rooms: dict[str, ServedRoom]) -> None:
        self.was_tried = asyncio.Event()
        self._old, self._dial, self._rooms = old, dial, rooms

    async def run(self) -> None:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type((OSError, TailroomError)),
            wait=tenacity.wait_exponential(_RETRY_FIRST, max=_RETRY_AT_MOST),
            before_sleep=lambda _: self.was_tried.set(),
        )
        await retrying(self._attempt)
        self.was_tried.set()

    async def _attempt(self) -> None:
        if self._is_due():
            await self._delete()
        home.remove(pending_deletes.path(self._old))

    def _is_due(self) -> bool:
        """Not once the room has moved back, or the user has given up."""
        is_in_use = pending_deletes.is_same_copy(self._old, room_record.load(self._old.file))
        return not is_in_use and os.path.exists(pending_deletes.path(self._old))

    async def _delete(self) -> None:
        address = msgspec.convert(self._old.relay or {}, frames.Address)
        channel = (await self._dial(address)).channel
        try:
            for uid in self._successors():
                await channel.send(frames.Open(uid, self._old.tokens, frames.Cursor()))
                await self._take_in(channel, _has_all_of(uid))
            for successor in self._successors().values():
                await rescue.fetch_all(successor, address, self._dial)
            if self._is_due():
                call = calls.Delete(token=self._old.host_token)
                await channel.send(frames.Call(0, call.op(), call.args()))
                await self._take_in(channel, lambda frame: isinstance(frame, frames.Reply))
        finally:
            await channel.close()

    def _successors(self) -> dict[str, ServedRoom]:
        """The room and its sub-rooms as they are served now, by identity. None after `leave`."""
        token = self._old.host_token
        return {r.record.uid: r for r in self._rooms.values() if r.record.host_token == token}

    async def _take_in(
        self, channel: frames.Channel, is_last: Callable[[frames.Frame], bool]
    ) -> None:
        while True:
            async with asyncio.timeout(_SILENCE):
                frame = await channel.receive()
            if isinstance(frame, frames.Lines) and (
                successor := self._successors().get(frame.room)
            ):
                successor.runner.amend(partial(Replica.receive_aside, runs=frame.runs))
            elif isinstance(frame, frames.Close | frames.Reply) and (
                frame.code and frame.code not in _CLOSED_FOR_GOOD
            ):
                raise TailroomError(frame.reason, frame.code)
            if is_last(frame):
                return


def _has_all_of(uid: str) -> Callable[[frames.Frame], bool]:
    def is_last(frame: frames.Frame) -> bool:
        if isinstance(frame, frames.Lines):
            return frame.room == uid and frame.cursor.seq >= frame.head
        return isinstance(frame, frames.Close) and frame.room == uid

    return is_last
