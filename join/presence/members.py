"""Everyone in a room, from its access list, its relay, its roster and its text."""

from dataclasses import dataclass

from tailroom import names
from tailroom.chat import delivery
from tailroom.chat.messages import Message
from tailroom.control import client as control
from tailroom.files.chatfile import ChatFile
from tailroom.join.presence import local, outline, reports, stitchpad_roster
from tailroom.join.room import receipts
from tailroom.state.permissions import Permissions

RECENT = 500


@dataclass
class MemberStatus:
    name: str
    role: str
    allowed: bool
    online: bool
    read_only: bool
    runtime: str | None = None
    machine: str | None = None
    # Whether its cursor is on this machine.
    here: bool = False
    listening: bool = False
    wake: str | None = None
    paused: bool = False
    # Why the last idle wake failed.
    problem: str | None = None
    # The start of the last message delivered, and how many by others follow it, up to RECENT.
    read_to: str | None = None
    unread: int | None = None
    # It has a seat of its own, so `online` says something.
    has_seat: bool = False

    @property
    def state(self) -> str:
        """In a few words, for a person."""
        states = {
            "online" if self.online else "offline": self.role == "guest" or self.has_seat,
            "listening": self.listening,
            "wakes paused": self.paused,
            "read-only": self.read_only,
        }
        return ", ".join(each for each in states if states[each]) if self.allowed else "denied"


def role_of(seat: str, owner: str, is_guest: bool) -> str:
    return "owner" if seat == names.fold(owner) else "guest" if is_guest else "member"


def members(permissions: Permissions) -> list[MemberStatus]:
    with ChatFile(permissions.chat) as file:
        recent = file.last_messages(RECENT)
        here = reports.gather(permissions, file)
        adapters = stitchpad_roster.merged(
            stitchpad_roster.listed(file), permissions.info.get("cards", {})
        )
    runtimes = {names.fold(name): adapter for name, adapter in adapters.items()}
    elsewhere = local.remote(permissions)
    connected = control.is_running(permissions.record) and "down" not in permissions.state
    known, visitors = permissions.known_names(), permissions.visitors
    listed = [member["name"] for member in permissions.members.values()]
    if permissions.access:
        listed += [permissions.owner, *permissions.access.agents]
    if known is None:
        listed += [
            each.author for each in recent if each.author and each.author != names.NOTICE_AUTHOR
        ]
    listed += [*adapters, *(name for name in (*here, *elsewhere) if permissions.admits(name))]
    found: dict[str, MemberStatus] = {}
    for name in listed:
        folded, seat = names.fold(name), names.seat_of(name)
        if folded in found:
            continue
        seated = permissions.member(seat)
        online = connected and seated.get("online", False)
        is_here = folded in here and (permissions.speaks_here(seat) or folded not in elsewhere)
        told = here[folded] if is_here else elsewhere.get(folded, {})
        found[folded] = MemberStatus(
            name,
            "owner"
            if seated.get("owner")
            else role_of(seat, permissions.owner, seated.get("guest", False)),
            permissions.admits(name) or name in visitors,
            online,
            seated.get("read_only", False),
            told.get("runtime") or runtimes.get(folded),
            told.get("machine"),
            is_here,
            (is_here and told.get("listening", False))
            or (online and _listens_elsewhere(permissions, folded, is_here, told)),
            told.get("wake"),
            told.get("paused", False),
            told.get("problem") or ("see its machine" if told.get("failing") else None),
            *_progress(folded, told, recent),
        )
        found[folded].has_seat = seated.get("owner", False)
    return list(found.values())


def _listens_elsewhere(
    permissions: Permissions, name: str, is_here: bool, told: "local.Report"
) -> bool:
    if is_here:
        return receipts.state_elsewhere(permissions, name) == delivery.LISTENING
    return told.get("listening", permissions.member(name).get("fileless", False))


def _progress(
    name: str, told: "local.Report", recent: list[Message]
) -> tuple[str | None, int | None]:
    if "read" not in told:
        return None, None
    if "offset" in told:
        passed = sum(message.lines[0].start < told["offset"] for message in recent)
    else:
        keys = list(map(outline.key_of, recent))
        passed = max((at + 1 for at, key in enumerate(keys) if key == told["read"]), default=0)
    others = (name, names.NOTICE_AUTHOR)
    unread = sum(names.fold(each.author or "") not in others for each in recent[passed:])
    return recent[passed - 1].lines[0].text[:60] if passed else None, unread
