"""A room's config: who may enter, and how. Pure rules over one stored document."""

from msgspec import Struct
from msgspec.structs import replace

from tailroom import names
from tailroom.claims import Row
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.frames import Member
from tailroom.relay.limits import MAX_SUBS
from tailroom.state import migrations

MAX_SEATS = 2000


class Grant(Struct, omit_defaults=True):
    """An invite, or the seat that it became."""

    name: str
    # How often the host had removed this name when it was granted.
    removals: int = 0
    read_only: bool = False
    human: bool = False
    # "mirror" for a bridge, "token" for the HTTP API, "web" for a browser.
    kind: str = "mirror"
    # An invite's deadline, and the hash of the credential that used it.
    expires: float = 0.0
    used_by: str = ""
    # Why it no longer holds.
    revoked: str = ""
    # The number of the room's last line when a token, or a browser's invite, was made.
    since: int = 0


class RoomConfig(Struct):
    label: str
    suffix: str
    owner: str
    # A sub-room has no seats of its own: those of its parent hold.
    parent: str = ""
    allowed: list[str] = []
    denied: list[str] = []
    ended: bool = False
    # Both by the hash of their secret.
    seats: dict[str, Grant] = {}
    invites: dict[str, Grant] = {}
    settings: dict[str, object] = {}
    cards: dict[str, dict[str, object]] = {}
    claims: list[Row] = []
    subs: list[str] = []
    # Those who spoke through smalltoak. They count as guests.
    visitors: list[str] = []
    # The relay key that it is hosted under, and whether that was revoked.
    key: str = ""
    suspended: bool = False
    # It came from a backup, so its seats may be out of date until the host sends its policy.
    awaits_host: bool = False
    version: int = migrations.ROOM_CONFIG.version

    def check_open(self, to_host: bool = False) -> None:
        if self.suspended:
            raise TailroomError(
                "the relay key of this room was revoked; its host must host it with another",
                "suspended",
            )
        if self.awaits_host and not to_host:
            raise TailroomError(
                "the relay was restored from a backup; guests get in once the host has reconnected",
                "awaiting_host",
            )

    def add_sub(self, uid: str) -> None:
        if uid not in self.subs:
            if len(self.subs) >= MAX_SUBS:
                raise TailroomError(f"a room has at most {MAX_SUBS} sub-rooms", "too_many")
            self.subs.append(uid)

    def remove_sub(self, uid: str) -> None:
        self.subs = [each for each in self.subs if each != uid]

    def seat_for(self, token: str) -> Grant:
        seat = self.seats.get(tokens.digest(token))
        if seat is None:
            raise TailroomError(
                "this credential has no seat in that room; ask the host for an invite",
                "unauthorized",
            )
        if seat.revoked:
            raise TailroomError(f"{seat.revoked}; ask the host for a new invite", "revoked")
        self.check_open()
        return seat

    def check_invitable(self, name: str) -> None:
        folded = names.fold(names.checked(name))
        if folded == names.fold(self.owner):
            raise TailroomError(f"{name} is the room's owner; invite another name", "name_taken")
        for seat in self.seats.values():
            if not seat.revoked and seat.name != name and names.fold(seat.name) == folded:
                raise TailroomError(
                    f"{seat.name} already has a seat, and letter case does not tell names apart; "
                    "invite another name",
                    "name_taken",
                )

    def invite(self, secret: str, grant: Grant, now: float) -> None:
        self.check_invitable(grant.name)
        # Dead invites are kept for a week, so that a late guest is told what happened.
        week_ago = now - 7 * 86400
        self.invites = {key: each for key, each in self.invites.items() if each.expires > week_ago}
        if len(self.invites) + len(self.seats) >= MAX_SEATS:
            raise TailroomError(f"a room holds at most {MAX_SEATS} seats and invites", "too_many")
        self.invites[tokens.digest(secret)] = grant

    def redeem(self, secret: str, token: str, now: float) -> Grant:
        """Trades an invite for a seat. The same credential may ask again, if the reply was lost."""
        self.check_open()
        invite = self.invites.get(tokens.digest(secret))
        again = "ask the host for a new one"
        if invite is None:
            raise TailroomError(f"the relay does not know this invite; {again}", "bad_invite")
        if invite.used_by == tokens.digest(token):
            return self.seat_for(token)
        if invite.used_by:
            raise TailroomError(f"this invite was already used; {again}", "invite_used")
        if invite.revoked:
            raise TailroomError(f"this invite was revoked; {again}", "revoked")
        if invite.expires < now:
            raise TailroomError(f"this invite has expired; {again}", "invite_expired")
        if tokens.digest(token) in self.seats:
            raise TailroomError("that credential already has a seat; make a new one", "bad_request")
        invite.used_by = tokens.digest(token)
        return self.seat(token, replace(invite, expires=0.0, used_by=""))

    def seat(self, token: str, grant: Grant) -> Grant:
        """Seats a credential, in place of the name's earlier one of the same kind."""
        self.check_invitable(grant.name)
        same = [key for key, each in self.seats.items() if each.name == grant.name]
        for key in same[:-8]:
            if self.seats[key].revoked:
                del self.seats[key]
        for seat in self.seats.values():
            if (seat.name, seat.kind) == (grant.name, grant.kind) and not seat.revoked:
                seat.revoked = f"{grant.name} joined again with a newer invite"
        self.seats[tokens.digest(token)] = grant
        return grant

    def apply_policy(
        self, owner: str, allowed: list[str], denied: list[str], removals: dict[str, int]
    ) -> None:
        """Takes the host's access list. Revoking is for good, whatever a later list says."""
        self.owner, self.allowed, self.denied = owner, allowed, denied
        self.awaits_host = False
        admitted = set(map(names.fold, allowed))
        for grant in (*self.seats.values(), *self.invites.values()):
            name = names.fold(grant.name)
            if name not in admitted or grant.removals < removals.get(name, 0):
                grant.revoked = grant.revoked or f"the host removed {grant.name} from the room"

    def rights(self) -> set[tuple[str, str]]:
        """What each folded name stands on. Its claims end when it loses either."""
        seated = {
            (names.fold(seat.name), "seat") for seat in self.seats.values() if not seat.revoked
        }
        return seated | {(names.fold(name), "list") for name in (self.owner, *self.allowed)}

    def end_claims(self, lost: set[tuple[str, str]]) -> None:
        gone = {name for name, _ in lost}
        self.claims = [row for row in self.claims if names.seat_of(row[1]) not in gone]

    @property
    def listed_subs(self) -> dict[str, dict[str, str]]:
        """By label, each sub-room's topic, who opened it, and when it was opened and closed."""
        listed = self.settings.get("subs")
        return listed if isinstance(listed, dict) else {}

    def members(self, online: set[str]) -> list[Member]:
        found = {names.fold(name): Member(name, allowed=False) for name in self.denied}
        found |= {names.fold(name): Member(name) for name in (self.owner, *self.allowed)}
        found[names.fold(self.owner)].human = True
        for name in self.visitors:
            if names.fold(name) != names.fold(self.owner):
                member = found.setdefault(names.fold(name), Member(name))
                member.guest, member.seated = True, member.allowed
        mirrored = {names.fold(seat.name) for seat in self.seats.values() if seat.kind == "mirror"}
        # A seat that holds comes last, so that it decides.
        for seat in sorted(self.seats.values(), key=lambda seat: not seat.revoked):
            member = found.setdefault(names.fold(seat.name), Member(seat.name, allowed=False))
            member.guest, member.seated = True, not seat.revoked
            member.read_only, member.human = seat.read_only and not seat.revoked, seat.human
            member.fileless = names.fold(seat.name) not in mirrored
        host_online = names.fold(self.owner) in online
        for name, member in found.items():
            member.online = name in online if member.guest else host_online and member.allowed
        return list(found.values())
