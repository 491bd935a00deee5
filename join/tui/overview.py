"""What surrounds the messages: the room's name, its link, its members and its sub-rooms."""

import os
from typing import NamedTuple

from msgspec import Struct
from rich.text import Text

from tailroom.chat.printable import printable
from tailroom.claims import Claim
from tailroom.control import client as control
from tailroom.errors import TailroomError, explain
from tailroom.files import access_list, subroom_list
from tailroom.join.attention import rooms
from tailroom.join.attention.standing import Standing
from tailroom.join.claims import known
from tailroom.join.presence.members import MemberStatus, members
from tailroom.join.subrooms import manage
from tailroom.join.tui import palette
from tailroom.state.permissions import Permissions

# The width of the side bar's text.
_WIDTH = 23
_CLAIMS = 6


class Waiting(NamedTuple):
    """What one room holds for the reader."""

    title: str = ""
    unread: int = 0
    mentions: int = 0

    @classmethod
    def of(cls, title: str, standing: Standing) -> "Waiting":
        return cls(title, standing.unread, len(standing.needs))

    def counts(self, word: str = "") -> Text:
        unread = Text(f" {self.unread:,}{word}" if self.unread else "", palette.MUTED)
        mentions = (f" @{self.mentions:,} ", palette.CALLING)
        return Text.assemble(unread, " ", mentions) if self.mentions else unread

    def row(self, style: str) -> Text:
        counts, row = self.counts(), Text(printable(f"# {self.title}"), style)
        row.truncate(_WIDTH - counts.cell_len, overflow="ellipsis", pad=True)
        return Text.assemble(row, counts)


class Overview(Struct):
    chat: str
    title: str = ""
    link: str = ""
    link_colour: str = palette.MUTED
    # Why the reader should not expect a message to arrive.
    trouble: str = ""
    members: list[MemberStatus] = []
    subs: list["subroom_list.Subroom"] = []
    claims: list[Claim] = []

    def sidebar(self, reader: str, waiting: dict[str, Waiting]) -> Text:
        """`waiting` is by file."""
        rows = [Text("MEMBERS", f"bold {palette.MUTED}")]
        rows += [_member(member, reader) for member in self.members if member.allowed]
        if active := [each for each in self.subs if each["status"] != "closed"]:
            rows += [Text(), Text("SUB-ROOMS", f"bold {palette.MUTED}")]
        for sub in active:
            style = "bold" if sub["file"] == self.chat else palette.LINK
            rows.append(waiting.get(sub["file"], Waiting())._replace(title=sub["id"]).row(style))
        if self.claims:
            rows += [Text(), Text("CLAIMS", f"bold {palette.MUTED}")]
            rows += map(_claim, self.claims[:_CLAIMS])
        if more := len(self.claims[_CLAIMS:]):
            rows.append(Text(f"{more} more in /claims", palette.MUTED))
        listed = {self.chat, *(sub["file"] for sub in active)}
        others = [each for file, each in waiting.items() if file not in listed]
        if others := [each for each in others if each.unread or each.mentions]:
            rows += [Text(), Text("UNREAD ROOMS", f"bold {palette.MUTED}")]
        rows += [each.row(palette.LINK) for each in sorted(others, key=lambda w: -w.mentions)]
        return Text("\n").join(rows)


def gather(chat: str, reader: str) -> Overview:
    found = Overview(chat, _stem(chat))
    try:
        permissions = Permissions(chat)
        found.link, found.link_colour, found.trouble = _link(permissions)
        found.members = members(permissions)
        found.subs = manage.listed(chat)
        found.claims = known.table(known.keeper(chat)).claims
        if parent := subroom_list.parent_of(chat):
            own = [each["id"] for each in found.subs if each["file"] == chat]
            found.title = " › ".join([_stem(parent), *own])
        if access_list.has_ended(chat):
            found.trouble = f"This {'sub-room is closed' if parent else 'room has ended'}."
        permissions.check_may_post(reader)
    except (TailroomError, OSError) as error:
        found.trouble = explain(error)
    return found


def waiting(chat: str, reader: str) -> dict[str, Waiting]:
    """By file, for all the reader's rooms."""
    try:
        found = rooms.around(chat, reader)
    except (TailroomError, OSError):
        return {}
    return {room.chat: Waiting.of(room.title, room.standing) for room in found}


def _stem(chat: str) -> str:
    return os.path.splitext(os.path.basename(chat))[0]


def _link(permissions: Permissions) -> tuple[str, str, str]:
    record, waits = permissions.record, "What you send waits in the file."
    if not record or not record.uid:
        return "local file", palette.MUTED, ""
    if not control.is_running(record) and not control.revive(record):
        return "stopped", palette.BAD, f"Nothing mirrors this room; run `tailroom up`. {waits}"
    if permissions.state.get("by_folder") and "down" in permissions.state:
        return "by shared folder", palette.WARNING, ""
    if down := permissions.state.get("down"):
        return "offline", palette.BAD, f"No link: {down['why']}. {waits}"
    return "connected", palette.GOOD, ""


def _claim(claim: Claim) -> Text:
    """The end of a path tells more than its start."""
    holder = claim.holder[: _WIDTH // 2] + ("" if claim.confirmed else "?")
    fits = _WIDTH - len(holder) - 1
    path = claim.path if len(claim.path) <= fits else "…" + claim.path[1 - fits :]
    return Text.assemble(
        (printable(holder), palette.of_author(claim.holder)), printable(f" {path}")
    )


def _member(member: MemberStatus, reader: str) -> Text:
    is_reader = member.name.lower() == reader.lower()
    present = is_reader or member.listening or (member.role == "guest" and member.online)
    tags = {
        "you": is_reader,
        "paused": member.paused,
        "listening": member.listening,
        "read-only": member.read_only,
    }
    return Text.assemble(
        ("● ", palette.GOOD) if present else ("○ ", palette.MUTED),
        (printable(member.name), palette.of_author(member.name)),
        (next((f" · {tag}" for tag, holds in tags.items() if holds), ""), palette.MUTED),
    )
