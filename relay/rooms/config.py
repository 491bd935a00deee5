"""A room's config: who may enter, and how. Pure rules over one stored document."""

from msgspec import Struct
from msgspec.structs import replace

from tailroom import names
from tailroom.chat import delivery
from tailroom.claims import Row
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.access import DECISIONS, OWNERS_SEATS, Access, awaiting
from tailroom.protocol.frames import Member
from tailroom.relay.limits import MAX_SUBS
from tailroom.state import migrations

MAX_SEATS = 2000


class Grant(Struct, omit_defaults=True):
    """An invite, or the seat that it became."""

    name: str
    # What `Access.denials` gave for this name when it was granted.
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
    # When it became a seat.
    joined: int = 0
    # It has the owner's rights.
    owner: bool = False
    # Like `removals`, for the owners on whose word it stands. It ends when one of them is denied.
    sponsors: dict[str, int] = {}


class RoomConfig(Struct):
    label: str
    suffix: str
    owner: str
    # A sub-room has no seats of its own: those of its parent hold.
    parent: str = ""
    allowed: list[str] = []
    denied: list[str] = []
    removals: dict[str, int] = {}
    vetoes: dict[str, int] = {}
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
    # Meanwhile, by the hash of its seat, the denials that each other owner has given back.
    reminders: dict[str, dict[str, int]] = {}
    # The hashes of the owners' seats that have yet to do so. No guest gets in before that.
    unheard: list[str] = []
    # It was made, and its host has yet to send a policy, so it has had no members here.
    is_blank: bool = False
    # Set while it is closed for a move to another relay. That relay keeps it as `arrived_from`.
    departure: str = ""
    arrived_from: str = ""
    version: int = migrations.ROOM_CONFIG.version

    def check_open(self, to_host: bool = False) -> None:
        if self.suspended:
            raise TailroomError(
                "the relay key of this room was revoked; its host must host it with another",
                "suspended",
            )
        if self.departure and not to_host:
            raise TailroomError(
                "the host is moving the room to another relay; try again shortly", "moving"
            )
        if self.awaits_host and not to_host:
            raise TailroomError(
                "the relay was restored from a backup; guests get in once the host has reconnected",
                "awaiting_host",
            )
        if self.unheard and not to_host and (awaited := self.awaited_owners):
            raise TailroomError(awaiting(awaited, self.label), "awaiting_host")

    @property
    def awaited_owners(self) -> list[str]:
        return sorted(self.seats[key].name for key in self.unheard if self._is_owners(key))

    def hold(self) -> None:
        """For a config from a backup: any seat may have been revoked since, and any invite used."""
        self.awaits_host = bool(self.owner) and not self.parent
        mirrors = (key for key, seat in self.seats.items() if seat.kind == "mirror")
        self.unheard = list(filter(self._is_owners, mirrors))
        for invite in self.invites.values():
            invite.revoked = invite.revoked or "the relay was restored from a backup"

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

    def check_invitable(self, grant: Grant) -> None:
        name, folded = grant.name, names.fold(names.checked(grant.name))
        if self.is_owners_name(name) and not grant.owner:
            raise TailroomError(f"{name} is the room's owner; invite another name", "name_taken")
        for seat in self.seats.values():
            if not seat.revoked and seat.name != name and names.fold(seat.name) == folded:
                raise TailroomError(
                    f"{seat.name} already has a seat, and letter case does not tell names apart; "
                    "invite another name",
                    "name_taken",
                )

    def invite(self, secret: str, grant: Grant, now: float) -> None:
        self.check_invitable(grant)
        # Dead invites are kept for a week, so that a late guest is told what happened.
        week_ago = now - 7 * 86400
        self.invites = {key: each for key, each in self.invites.items() if each.expires > week_ago}
        self._check_space()
        self.invites[tokens.digest(secret)] = grant

    def _check_space(self) -> None:
        if len(self.invites) + len(self.seats) >= MAX_SEATS:
            raise TailroomError(f"a room holds at most {MAX_SEATS} seats and invites", "too_many")

    def redeem(self, secret: str, token: str, now: float) -> Grant:
        """Trades an invite for a seat. The same credential may ask again, if the reply was lost."""
        self.check_open()
        invite = self.invites.get(tokens.digest(secret))
        again = "ask the host for a new one"
        if invite is None and (earlier := self._browser_seat(secret, token)):
            return earlier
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
        # A guest stays when the owner who invited it goes. Another owner does not.
        sponsors = invite.sponsors if invite.owner else {}
        return self.seat(
            token, replace(invite, expires=0.0, used_by="", sponsors=sponsors, joined=int(now))
        )

    def _browser_seat(self, secret: str, token: str) -> Grant | None:
        """A browser keeps a token for one address, so after a move that serves as its invite."""
        shown = f"{tokens.room_of(token)}.{secret}"
        earlier = self.seats.get(tokens.digest(shown))
        if not earlier or earlier.kind != "web":
            return None
        if tokens.digest(token) in self.seats:
            return self.seat_for(token)
        return self.seat(token, replace(self.seat_for(shown)))

    def seat(self, token: str, grant: Grant) -> Grant:
        """Seats a credential, in place of the name's earlier one of the same kind."""
        self.check_invitable(grant)
        same = [key for key, each in self.seats.items() if each.name == grant.name]
        if grant.kind == "token" and not same:  # Other kinds were counted as invites.
            self._check_space()
        for key in same[:-8]:
            if self.seats[key].revoked:
                del self.seats[key]
        for seat in self.seats.values():
            if (seat.name, seat.kind) == (grant.name, grant.kind) and not seat.revoked:
                seat.revoked = f"{grant.name} joined again with a newer invite"
        self.seats[tokens.digest(token)] = grant
        return grant

    def is_owners_name(self, name: str) -> bool:
        return names.fold(name) == names.fold(self.owner)

    def present_as(self, seat: Grant) -> str:
        """The key of its presence and its card. The owner's plain name is the host's machine."""
        is_second = seat.owner and self.is_owners_name(seat.name)
        return delivery.second_machine(seat.name) if is_second else names.fold(seat.name)

    @property
    def access(self) -> Access:
        return Access(self.allowed, self.denied, self.removals, self.vetoes)

    def apply_policy(self, owner: str, access: Access) -> Access:
        """Takes in the host's access list. It is sent only to the relay that has the room."""
        self.owner, self.awaits_host, self.is_blank, self.departure = owner, False, False, ""
        self.enforce(self.access.merged(access))
        # Only now is it known which owners still have their seats.
        held = [vetoes for key, vetoes in self.reminders.items() if self._is_owners(key)]
        self.reminders = {}
        for vetoes in held:
            self._restore_denials(vetoes)
        return self.access

    def remind(self, token: str, vetoes: dict[str, int]) -> None:
        if not self._is_owners(key := tokens.digest(token)):
            raise TailroomError("only the room's owners can deny", "forbidden")
        for name in vetoes.keys() - {OWNERS_SEATS}:
            if names.fold(names.checked(name)) != name:
                raise TailroomError(f"{name} cannot have been denied", "bad_request")
        if len(self.vetoes | vetoes) > MAX_SEATS:
            raise TailroomError(f"a room lists at most {MAX_SEATS} names", "too_many")
        self.unheard = [each for each in self.unheard if each != key]
        if self.awaits_host:
            self.reminders[key] = vetoes
        else:
            self._restore_denials(vetoes)

    def _is_owners(self, key: str) -> bool:
        return key in self.seats and self.seats[key].owner and not self.seats[key].revoked

    def _restore_denials(self, vetoes: dict[str, int]) -> None:
        vetoes = {name: count for name, count in vetoes.items() if not self.is_owners_name(name)}
        if (access := self.access.reminded(vetoes)).vetoes != self.vetoes:
            self.enforce(access)
            self.note_decision()

    def decide(self, name: str, allowed: bool) -> None:
        """Denying the owner's name ends the seats under it. The host has none."""
        access = self.access
        if self.is_owners_name(names.checked(name)):
            changed = access if allowed else access.vetoing(OWNERS_SEATS)
        elif allowed:
            changed = access.allowing(name)
        elif names.fold(name) in {names.fold(each.name) for each in self.members(set())}:
            changed = access.vetoing(name)
        else:
            everyone = ", ".join(each.name for each in self.members(set()))
            raise TailroomError(
                f"nobody here is called {name} (members: {everyone})", "unknown_name"
            )
        if changed != access:
            if len(changed.allowed) + len(changed.denied) > MAX_SEATS and allowed:
                raise TailroomError(f"a room lists at most {MAX_SEATS} names", "too_many")
            self.enforce(changed)
            self.note_decision()

    def note_decision(self) -> None:
        count = self.settings.get(DECISIONS)
        self.settings[DECISIONS] = count + 1 if isinstance(count, int) else 1

    def vouched(self, grant: Grant, by: Grant | None) -> Grant:
        """Allows the name, and gives the grant as of now. `by` is an owner's seat, or the host."""
        self.decide(grant.name, True)
        keys = [*by.sponsors, names.fold(by.name)] if by else []
        keys += [OWNERS_SEATS] if self.is_owners_name(grant.name) else []
        sponsors = {key: self.access.denials(key) for key in keys}
        return replace(grant, removals=self.access.denials(grant.name), sponsors=sponsors)

    def enforce(self, access: Access) -> None:
        """Revoking is for good, whatever a later list says."""
        self.allowed, self.denied = access.allowed, access.denied
        self.removals, self.vetoes = access.removals, access.vetoes
        admitted = access.admitted
        for grant in (*self.seats.values(), *self.invites.values()):
            if grant.revoked:
                continue
            is_listed = names.fold(grant.name) in admitted or (
                grant.owner and self.is_owners_name(grant.name)
            )
            if not is_listed or grant.removals < access.denials(grant.name):
                who = "an owner" if names.fold(grant.name) in access.vetoes else "the host"
                grant.revoked = f"{who} removed {grant.name} from the room"
            elif any(seen < access.denials(key) for key, seen in grant.sponsors.items()):
                grant.revoked = f"the owner's seat that {grant.name} relied on was revoked"

    def owners_seat(self, token: str, doing: str) -> Grant | None:
        """None for the host. The token must have been admitted, and is checked again."""
        if tokens.is_host(token):
            return None
        if not (seat := self.seat_for(token)).owner:
            raise TailroomError(f"only the room's owners can {doing}", "forbidden")
        return seat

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
            member.seated, member.owner = not seat.revoked, seat.owner and not seat.revoked
            if seat.owner and self.is_owners_name(seat.name):
                continue  # The name still speaks through the host's file too.
            member.guest, member.joined = True, seat.joined
            member.read_only, member.human = seat.read_only and not seat.revoked, seat.human
            member.fileless = names.fold(seat.name) not in mirrored
        host_online = names.fold(self.owner) in online
        for name, member in found.items():
            member.online = name in online if member.guest else host_online and member.allowed
        found[names.fold(self.owner)].online |= delivery.second_machine(self.owner) in online
        return list(found.values())
