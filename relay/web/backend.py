"""What the page needs from whoever serves it: a relay, or this machine's background process."""

import asyncio
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Protocol

from msgspec import Struct, field

from tailroom import names
from tailroom.chat import delivery
from tailroom.claims import Claim
from tailroom.protocol.frames import Member, RoomInfo
from tailroom.relay.web.calls import Mark
from tailroom.relay.web.source import RoomSource

# A person stays present for this long after a poll, so that they do not blink before the next.
LINGER = 2.0


class Counts(Struct):
    """What waits for one person in one room."""

    unread: int = 0
    mentions: int = 0
    # The places of the first unread message, and of the questions that await an answer.
    first: int | None = None
    questions: list[int] = []
    # The place where the room opens: at what is new, or else at the first that was skipped.
    opening: int | None = None
    # They are still being counted, and these are from before.
    is_stale: bool = False

    @classmethod
    def of(
        cls, stretches: Iterable[tuple[int, int]], mentions: int, asked: list[int], news: int | None
    ) -> "Counts":
        """Each stretch of unread messages is its place and their number."""
        found = {place: count for place, count in stretches if count}
        first = next(iter(found), None)
        return cls(sum(found.values()), mentions, first, asked, news or first)


class Listing(Struct):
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
    claims: list[Claim] = []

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
            "claims": [self._claim(each) for each in sorted(self.claims, key=lambda c: c.path)],
        }

    def _claim(self, claim: Claim) -> dict[str, object]:
        return {
            "path": claim.path,
            "holder": claim.holder,
            "until": round(claim.until),
            "confirmed": claim.confirmed,
            "is_mine": claim.is_of(self.me),
        }

    def _rank(self, member: Member) -> tuple[bool, str]:
        return not self._owns(member), member.name.lower()

    def _owns(self, member: Member) -> bool:
        return names.fold(member.name) == names.fold(self.info.owner)

    def _listens(self, member: Member) -> bool:
        name, cards = names.fold(member.name), self.info.cards
        state = delivery.state_on_relay(name, member.online, member.fileless, cards)
        return state == delivery.LISTENING

    def _member(self, member: Member) -> dict[str, object]:
        listens = self._listens(member)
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

    async def source(self, token: str, room: str) -> RoomSource:
        """The room, for the token's holder."""
