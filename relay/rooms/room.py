"""A room as the relay holds it in memory, and what a caller may do in it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec

from tailroom import names
from tailroom.chat import delivery
from tailroom.errors import TailroomError
from tailroom.protocol import admission, style_settings, tokens
from tailroom.protocol.access import AWAITED, VETOES
from tailroom.protocol.frames import RoomInfo
from tailroom.protocol.run import Run
from tailroom.relay.limits import RATE, Bucket, Throttled
from tailroom.relay.rooms import audit
from tailroom.relay.rooms.config import Grant, RoomConfig
from tailroom.relay.rooms.log import Log
from tailroom.relay.rooms.presence import Presence
from tailroom.relay.storage.activity import AuditEvent
from tailroom.relay.storage.base import Store
from tailroom.state.room_style import Style

_T = TypeVar("_T")


def config_key(uid: str) -> str:
    return f"room/{uid}"


def no_such_room() -> TailroomError:
    return TailroomError(
        "the relay has no such room: it was moved or deleted, or the relay lost its data; ask "
        "the host for a new invite",
        "unknown_room",
    )


class LiveRoom:
    def __init__(
        self,
        store: Store,
        uid: str,
        config: RoomConfig,
        parent: "LiveRoom | None",
        rate: float = RATE,
    ) -> None:
        self.uid = uid
        self.config = config
        # The room whose seats hold here.
        self.authority: LiveRoom = parent or self
        # Those that are in memory.
        self.subs: list[LiveRoom] = []
        self.deleted = False
        # Rises whenever the config, and so anyone's rights, may have changed.
        self.revision = 0
        self.presence = Presence(self._forget_info, lambda: len(self.member_names))
        self.log = Log(store, uid, self.presence.wake, lambda: self.style.grammar)
        self._store = store
        self._buckets: defaultdict[str, Bucket] = defaultdict(lambda: Bucket(rate))

    def bucket(self, seat: str) -> Bucket:
        return self.authority._buckets[names.fold(seat)]

    def charge(self, seat: str, size: int) -> None:
        if wait := self.bucket(seat).take(size):
            raise Throttled(wait)

    @cached_property
    def info(self) -> RoomInfo:
        own, top = self.config, self.authority.config
        members = top.members(online := self.presence.everywhere)
        shown = {VETOES: own.vetoes, AWAITED: own.awaited_owners}
        return RoomInfo(
            own.label,
            own.suffix,
            top.owner,
            members,
            own.ended,
            own.parent,
            own.settings | {key: value for key, value in shown.items() if value},
            delivery.attended(own.cards, top.owner, online),
            own.claims,
        )

    @cached_property
    def guests(self) -> set[str]:
        return {names.fold(member.name) for member in self.info.members if member.guest}

    @cached_property
    def member_names(self) -> set[str]:
        return {names.fold(member.name) for member in self.info.members}

    @cached_property
    def style(self) -> Style:
        return style_settings.read(self.config.settings)

    def admit(self, *credentials: str) -> "Caller":
        """Who holds these tokens. One that is good is enough."""
        if self.deleted:
            raise no_such_room()
        seats, refusals = [], []
        for token in credentials:
            if tokens.room_of(token) == self.authority.uid and tokens.is_host(token):
                self.authority.config.check_open(to_host=True)
                return Caller(self, True, [])
            try:
                seats.append(self.authority.config.seat_for(token))
            except TailroomError as error:
                refusals.append(error)
        if not seats:
            raise refusals[-1]
        return Caller(self, False, seats)

    async def amend(self, change: Callable[[RoomConfig], _T]) -> _T:
        """Changes the stored config atomically. It takes effect on every connection at once."""
        results: list[_T] = []
        events: list[AuditEvent] = []

        def rewrite(stored: bytes | None) -> bytes:
            if stored is None:
                raise no_such_room()
            config = msgspec.json.decode(stored, type=RoomConfig)
            rights = config.rights() if config.claims else None
            results.append(change(config))
            if rights:
                config.end_claims(rights - config.rights())
            old = msgspec.json.decode(stored, type=RoomConfig)
            events[:] = audit.of_change(self.uid, old, config)
            return msgspec.json.encode(config)

        self.adopt(await self._store.update(config_key(self.uid), rewrite, events))
        return results[-1]

    def adopt(self, stored: bytes | None) -> None:
        """Takes the config as it now is in the store."""
        if stored is None:
            self.deleted = True
        elif (config := msgspec.json.decode(stored, type=RoomConfig)) != self.config:
            self.config = config
        else:
            return
        for room in (self, *self.subs):
            room._revise()

    def attend(
        self, caller: "Caller", event: asyncio.Event | None = None, follow_presence: bool = True
    ) -> AbstractContextManager[asyncio.Event]:
        """Counts the caller as online. The event is set at each new line and each revision and,
        with `follow_presence`, soon after someone comes or goes."""
        return self.presence.attended(caller.present, event or asyncio.Event(), follow_presence)

    def _revise(self) -> None:
        self.revision += 1
        for cached in ("info", "guests", "member_names", "style"):
            vars(self).pop(cached, None)
        self.presence.wake()

    def _forget_info(self) -> None:
        vars(self).pop("info", None)


class Credentials:
    """Tokens that were good when shown, checked again after each revision."""

    def __init__(self, room: LiveRoom, credentials: list[str]) -> None:
        self.room = room
        self._credentials = credentials
        self._caller, self._revision = room.admit(*credentials), room.revision

    def current(self) -> "Caller":
        room = self.room
        if self._revision != room.revision:
            self._caller, self._revision = room.admit(*self._credentials), room.revision
        return self._caller


@dataclass(slots=True)
class Caller:
    """The host, or the holder of some seats, as of the room's present revision."""

    room: LiveRoom
    is_host: bool
    seats: list[Grant]

    @property
    def names(self) -> list[str]:
        return [self.room.authority.config.owner] if self.is_host else [s.name for s in self.seats]

    @property
    def writers(self) -> list[str]:
        """Those of its names that may post."""
        return self.names if self.is_host else [s.name for s in self.seats if not s.read_only]

    @property
    def is_owner(self) -> bool:
        return self.is_host or any(seat.owner for seat in self.seats)

    @property
    def present(self) -> list[str]:
        """Folded. The owner's name, when online, stands for the host's machine and all on it."""
        config = self.room.authority.config
        return list(map(config.present_as, self.seats)) or [names.fold(config.owner)]

    @property
    def since(self) -> int:
        """The room's last line when the seat was invited. A sub-room is read from its start."""
        return self.seats[0].since if self.seats and not self.room.config.parent else 0

    def require_writer(self) -> str:
        """The name that it writes under."""
        if not (writers := self.writers):
            raise TailroomError(
                f"{self.names[0]} has a read-only seat; ask for another invite", "read_only"
            )
        return writers[0]

    def require_host(self, doing: str) -> None:
        if not self.is_host:
            raise TailroomError(f"only the room's host can {doing}", "forbidden")

    def refusal(self, run: Run) -> str | None:
        """Why this caller may not publish the run. The host may carry any name."""
        if (why := admission.oversize(run)) or self.is_host:
            return why
        if run.forget and not run.by and not run.edits and self.is_owner:
            return None
        seats = sorted(self.seats, key=lambda seat: not seat.read_only)
        may_write = {names.fold(seat.name): not seat.read_only for seat in seats}
        return admission.guest_refusal(
            run, self.room.style.grammar, may_write, self.room.member_names
        )
