"""Retiring the copy of a room that its host has moved or left, however long its relay is away."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

import tenacity

from tailroom.bridge.attachments import rescue
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room import handover, old_relay
from tailroom.bridge.room.old_relay import CopyClosedError, OldRelay
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport.link import Dial
from tailroom.errors import TailroomError, explain
from tailroom.platform.tasks import wait_at_most
from tailroom.protocol import calls, frames, move_calls
from tailroom.state import home, pending_deletes, room_record
from tailroom.state.room_record import Record

_RETRY_FIRST, _RETRY_AT_MOST = 0.1, 5.0
# Seconds for which a room stays closed for an old relay that was lost in mid-copy.
_PATIENCE = 30.0
_WAIT_FOR_MIRRORS = 10.0


class OldCopyDeleter:
    def __init__(
        self,
        old: Record,
        dial: Dial,
        rooms: dict[str, ServedRoom],
        changing: asyncio.Lock,
        address_of: Callable[[Record], Awaitable[frames.Address]],
    ) -> None:
        self.old = old
        self.was_tried = asyncio.Event()
        # Until it is set, the host writes nothing to the new relay, whose log can then be a copy.
        self.may_open = asyncio.Event()
        self.has_departed = self.guests_follow = False
        # Why the new relay has not taken the room.
        self.problem: str | None = None
        self._dial, self._rooms, self._changing = dial, rooms, changing
        self._address_of = address_of
        self._hurry = asyncio.Event()
        self._patient_until = 0.0

    async def run(self) -> None:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type((OSError, TailroomError)),
            wait=tenacity.wait_exponential(_RETRY_FIRST, max=_RETRY_AT_MOST),
            sleep=self._pause,
        )
        try:
            await retrying(self._attempt)
        finally:
            self.was_tried.set()
            self.may_open.set()

    def try_now(self) -> None:
        self.was_tried.clear()
        self._hurry.set()

    async def _pause(self, seconds: float) -> None:
        if not self._hurry.is_set():
            self.was_tried.set()
            await wait_at_most(seconds, self._hurry)

    async def _attempt(self) -> None:
        async with self._changing:  # The room may be on its way to its new relay.
            self._hurry.clear()
        try:
            if self._is_due():
                async with old_relay.reach(self.old, self._dial) as relay:
                    with contextlib.suppress(CopyClosedError):
                        await self._hand_over(relay)
                    self.may_open.set()
                    with contextlib.suppress(CopyClosedError):
                        if self._is_due():
                            await relay.call(calls.Delete())
        except OSError:
            if time.monotonic() > self._patient_until:
                self.may_open.set()
            raise
        except TailroomError as error:
            self.problem = f"the move is not finished, and is being tried again: {explain(error)}"
            raise
        self.problem = None
        home.remove(pending_deletes.path(self.old))

    def _is_due(self) -> bool:
        """Not once the room has moved back, or the user has given up."""
        is_in_use = pending_deletes.is_same_copy(self.old, room_record.load(self.old.file))
        return not is_in_use and os.path.exists(pending_deletes.path(self.old))

    async def _hand_over(self, relay: OldRelay) -> None:
        if not (room := self._successors().get(self.old.uid)):
            return
        departed = await relay.call(move_calls.Depart())
        self._note_progress()
        has_same_ids = await handover.carry(relay, departed, room, self._note_progress)
        if self._successors().get(self.old.uid) is not room:
            raise ConnectionError("the room has moved again")
        handover.note_former(room, self.old)
        await handover.forward(relay, room, await self._address_of(room.record), not has_same_ids)
        self.guests_follow, self.problem = True, None
        self.may_open.set()
        await self._await_mirrors([self.old.uid, *departed.listed])
        for uid, successor in self._successors().items():
            if not has_same_ids:
                with contextlib.suppress(CopyClosedError):
                    await relay.read(uid, partial(_take_in, successor))
            await rescue.fetch_all(successor, old_relay.address_in(self.old), self._dial)

    def _note_progress(self) -> None:
        self.has_departed, self._patient_until = True, time.monotonic() + _PATIENCE

    async def _await_mirrors(self, uids: list[str]) -> None:
        """Until all are synced, sub-rooms too, since their lines say which files to fetch."""
        async with asyncio.timeout(_WAIT_FOR_MIRRORS):
            while not all(
                (room := self._successors().get(uid))
                and room.is_synced
                and not room_record.is_same_relay(room.record.relay, self.old.relay)
                for uid in uids
            ):
                await asyncio.sleep(0.02)

    def _successors(self) -> dict[str, ServedRoom]:
        """The room and its sub-rooms as they are served now, by identity. None after `leave`."""
        token = self.old.host_token
        return {r.record.uid: r for r in self._rooms.values() if r.record.host_token == token}


def _take_in(successor: ServedRoom, frame: frames.Lines) -> None:
    successor.runner.amend(partial(Replica.receive_aside, runs=frame.runs))
