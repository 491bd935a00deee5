"""A room as the relay holds it in memory, and what a caller may do in it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from tailroom import lineid, names, tokens
from tailroom.chat import authorship, grammar
from tailroom.errors import TailroomError
from tailroom.relay.charter import Charter, Grant
from tailroom.relay.log import Log
from tailroom.relay.store import Store
from tailroom.wire import MAX_RUN, RoomInfo, Run

_T = TypeVar("_T")


def charter_key(uid: str) -> str:
    return f"room/{uid}"


def no_such_room() -> TailroomError:
    return TailroomError(
        "the relay has no such room; if it lost its data, the host must host the room again and "
        "send a new invite",
        "unknown_room",
    )


class Room:
    def __init__(self, store: Store, uid: str, charter: Charter, parent: "Room | None") -> None:
        self.uid = uid
        self.charter = charter
        # The room whose seats hold here.
        self.authority: Room = parent or self
        self.subs: list[Room] = []
        self.deleted = False
        # Rises whenever `info` or anyone's rights may have changed.
        self.revision = 0
        self.log = Log(store, uid, self._wake)
        self._store = store
        self._waiters: set[asyncio.Event] = set()
        self._online: Counter[str] = Counter()
        self._info: RoomInfo | None = None

    @property
    def info(self) -> RoomInfo:
        if self._info is None:
            own, ruling = self.charter, self.authority.charter
            members = ruling.members(set(+self._online))
            self._info = RoomInfo(
                own.label,
                own.suffix,
                ruling.owner,
                members,
                own.ended,
                own.parent,
                own.settings,
                own.cards,
            )
        return self._info

    @property
    def guests(self) -> set[str]:
        return {names.fold(member.name) for member in self.info.members if member.guest}

    def admit(self, *credentials: str) -> "Caller":
        """Who holds these tokens. One that is good is enough."""
        if self.deleted:
            raise no_such_room()
        seats, refusals = [], []
        for token in credentials:
            if tokens.room_of(token) == self.authority.uid and tokens.is_host(token):
                return Caller(self, True, [])
            try:
                seats.append(self.authority.charter.seat_for(token))
            except TailroomError as error:
                refusals.append(error)
        if not seats:
            raise refusals[-1]
        return Caller(self, False, seats)

    async def amend(self, change: Callable[[Charter], _T]) -> _T:
        """Changes the stored charter atomically. It takes effect on every connection at once."""
        results: list[_T] = []

        def rewrite(stored: bytes | None) -> bytes:
            if stored is None:
                raise no_such_room()
            charter = msgspec.json.decode(stored, type=Charter)
            results.append(change(charter))
            return msgspec.json.encode(charter)

        self.adopt(await self._store.update(charter_key(self.uid), rewrite))
        return results[-1]

    def adopt(self, stored: bytes | None) -> None:
        """Takes the charter as it now is in the store."""
        if stored is None:
            self.deleted = True
        elif (charter := msgspec.json.decode(stored, type=Charter)) != self.charter:
            self.charter = charter
        else:
            return
        for room in (self, *self.subs):
            room._revise()

    @contextmanager
    def attend(self, caller: "Caller") -> Iterator[asyncio.Event]:
        """Counts the caller as online. The event is set at each new line and each revision."""
        event = asyncio.Event()
        present = [names.fold(name) for name in caller.names]
        self._waiters.add(event)
        self._count(present, 1)
        try:
            yield event
        finally:
            self._waiters.discard(event)
            self._count(present, -1)

    def _count(self, present: list[str], step: int) -> None:
        for name in present:
            self._online[name] += step
            if self._online[name] == max(step, 0):
                self._revise()

    def _revise(self) -> None:
        self.revision += 1
        self._info = None
        self._wake()

    def _wake(self) -> None:
        for event in self._waiters:
            event.set()


@dataclass(slots=True)
class Caller:
    """The host, or the holder of some seats, as of the room's present revision."""

    room: Room
    is_host: bool
    seats: list[Grant]

    @property
    def names(self) -> list[str]:
        return [self.room.authority.charter.owner] if self.is_host else [s.name for s in self.seats]

    def require_host(self, doing: str) -> None:
        if not self.is_host:
            raise TailroomError(f"only the room's host can {doing}", "forbidden")

    def refusal(self, run: Run) -> str | None:
        """Why this caller may not publish the run. The host may carry any name."""
        if len(run.text) > grammar.MAX_LINE and max(map(len, run.lines())) > grammar.MAX_LINE:
            return "a line is over the limit of 1 MiB"
        if run.size > MAX_RUN:
            return "the lines are over the limit of 3 MiB together"
        if self.is_host:
            return None
        writers = {names.fold(seat.name) for seat in self.seats if not seat.read_only}
        if names.fold(run.by) not in writers:
            held = any(names.fold(seat.name) == names.fold(run.by) for seat in self.seats)
            return f"{run.by} has a read-only seat" if held else "that name has no seat here"
        if run.forget:
            return None
        lines = grammar.split(run.text)
        heads = grammar.find_heads(lines)
        members = {names.fold(member.name) for member in self.room.info.members}
        for claimed in authorship.forgeries(
            run.text, heads, {names.fold(run.by)}, members
        ).values():
            return f"{run.by} cannot write as {claimed}"
        if not lineid.are_derived(run.line_ids(), lines, heads, run.by):
            return "its line ids do not match its text"
        return None
