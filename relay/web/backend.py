"""What the page needs from whoever serves it: a relay, or this machine's background process."""

import asyncio
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol

from tailroom import names
from tailroom.protocol.frames import Member, RoomInfo
from tailroom.relay.web.calls import Mark
from tailroom.relay.web.source import Source

# A page does not open at the start of more unread messages than anyone would read.
_READABLE = 1000


@dataclass(slots=True)
class Counts:
    """What waits for one person in one room."""

    unread: int = 0
    mentions: int = 0
    # The place of the first unread message, and of the one at which the page opens.
    first: int | None = None
    resume: int | None = None
    # They are still being counted, and these are from before.
    is_stale: bool = False

    @classmethod
    def of(cls, stretches: Iterable[tuple[int, int]], mentions: int) -> "Counts":
        """Each stretch of unread messages is its place and their number."""
        found = {place: count for place, count in stretches if count}
        readable = (place for place, count in found.items() if count <= _READABLE)
        return cls(sum(found.values()), mentions, next(iter(found), None), next(readable, None))


@dataclass(slots=True)
class Listing:
    """One room, as one person sees it."""

    uid: str
    info: RoomInfo
    mark: Mark
    me: str
    label: str
    is_owner: bool = False
    # Why the relay is out of reach.
    down: str | None = None
    # Why this person is no longer in the room.
    gone: str | None = None
    standing: Counts = field(default_factory=Counts)

    def to_json(self) -> dict[str, object]:
        mine = [each for each in self.info.members if names.fold(each.name) == names.fold(self.me)]
        return {
            "uid": self.uid,
            "label": self.label,
            "parent": self.info.parent,
            "ended": self.info.ended,
            "mark": self.mark,
            "me": self.me,
            "read_only": any(each.read_only for each in mine),
            "is_owner": self.is_owner,
            "down": self.down,
            "gone": self.gone,
            "standing": self.standing,
            "members": [self._member(each) for each in sorted(self.info.members, key=self._rank)],
        }

    def _rank(self, member: Member) -> tuple[bool, str]:
        return not self._owns(member), member.name.lower()

    def _owns(self, member: Member) -> bool:
        return names.fold(member.name) == names.fold(self.info.owner)

    def _listens(self, member: Member) -> bool:
        told = self.info.cards.get(names.fold(member.name), {}).get("presence")
        reports = told.values() if isinstance(told, dict) else ()
        return any(isinstance(each, dict) and each.get("listening") for each in reports)

    def _member(self, member: Member) -> dict[str, object]:
        listens = member.online and self._listens(member)
        # Other names count as online whenever the host is, even a guest who has yet to join.
        online = member.online and (member.guest or self._owns(member) or listens)
        about = "listening" if listens else "online" if online else "offline"
        if not member.allowed:
            about = "denied"
        elif member.guest and not member.seated:
            about = "needs a new invite"
        elif self._owns(member):
            about += " · owner"
        elif member.read_only:
            about += " · read-only"
        return {
            "name": member.name,
            "allowed": member.allowed,
            "seated": member.seated,
            "online": online and member.allowed,
            "about": about,
        }


class Backend(Protocol):
    async def enter(self, token: str, secret: str) -> None:
        """Trades a link's single-use secret for the right to use `token`."""

    async def leave(self, token: str) -> None: ...

    async def rooms(
        self, token: str, changed: asyncio.Event | None, until: ExitStack
    ) -> list[Listing]:
        """Each room, followed by its sub-rooms. Sets `changed` at news, until the stack closes."""

    async def source(self, token: str, room: str) -> Source:
        """The room, for the token's holder."""
