"""Who has been given a message: the readers that it was delivered to, and who have seen it."""

import contextlib
from bisect import bisect_right

from tailroom import names
from tailroom.chat import delivery
from tailroom.chat.messages import Message
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.cursor import Cursor
from tailroom.join.presence import people, reports
from tailroom.join.room import message_ids, receipts
from tailroom.protocol import calls
from tailroom.state.permissions import Permissions


def in_file(chat: str, found: list[Message]) -> list[list[str]]:
    """For messages read from that file, with their ids. Without the relay, only readers here."""
    permissions, elsewhere = Permissions(chat), {}
    with ChatFile(chat) as file:
        here, persons = reports.gather(permissions, file), people.standings(permissions, file)
    with contextlib.suppress(TailroomError):
        elsewhere = control.ask_relay(calls.Positions(), message_ids.connected(chat))
    offsets = {
        name: told["offset"]
        for name, told in here.items()
        if "offset" in told and permissions.speaks_here(names.seat_of(name))
    }
    only_here = [name for name in offsets if receipts.is_only_here(permissions, name)]
    elsewhere = {name: runs for name, runs in elsewhere.items() if name not in only_here}
    early = {name: {mark[0] for mark in Cursor(chat, name).early} for name in offsets}

    def has_had(name: str, start: int) -> bool:
        is_skipped = bisect_right(here[name]["skipped"], start) % 2
        return start in early[name] or (start < offsets[name] and not is_skipped)

    def past(message: Message) -> list[str]:
        start = message.lines[0].start
        return [
            *(name for name in offsets if has_had(name, start)),
            *(name for name in persons if persons[name].has_read(start)),
        ]

    return [by_number(each, elsewhere, *past(each)) for each in found]


def by_number(message: Message, runs: dict[str, list[int]], *also: str) -> list[str]:
    given = {name for name in runs if delivery.is_in(runs[name], message.id)}
    return sorted({*given, *also} - {names.fold(message.author or "")})
