"""Erasing lines from the relay and from every ledger."""

import asyncio
import time
from typing import Any

import msgspec

from tailroom.bridge.daemon import Daemon, operation
from tailroom.bridge.room import Room
from tailroom.errors import TailroomError
from tailroom.idset import unpack


class _Message(msgspec.Struct):
    id: int
    line_ids: bytes


class _Page(msgspec.Struct):
    messages: list[_Message]


@operation
async def forget(daemon: Daemon, file: str, number: int | None, text: str | None) -> dict[str, Any]:
    """Forgets the message with that id, or each line that holds the text."""
    room = daemon.room(file)
    ids = set() if number is None else await _line_ids(room, number)
    needle = text.encode() if text else None
    room.keeper.step()
    count = 0
    if mirror := room.keeper.mirror:
        with room.keeper.guarded():
            count = mirror.journal.forget(
                lambda line_id, line: line_id in ids or (needle is not None and needle in line)
            )
    if room.keeper.problem:
        raise room.keeper.problem
    if not count:
        whose = (
            " of yours (a guest can forget only its own; ask the host)"
            if room.record.is_guest
            else ""
        )
        raise TailroomError(f"no line{whose} matches; see `tailroom read --ids`", "not_found")
    give_up = time.monotonic() + 60
    while room.status()["pending"] and room.is_open and time.monotonic() < give_up:
        await asyncio.sleep(0.01)
    guests = [each.name for each in (room.info.members if room.info else ()) if each.guest]
    done = room.is_open and not room.status()["pending"]
    return {"lines": count, "relay": done if room.link else None, "guests": guests}


async def _line_ids(room: Room, number: int) -> set[bytes]:
    reply = await room.call("messages", after=max(0, number - 1), limit=1)
    page = msgspec.convert(reply, _Page, from_attributes=True)
    if [message.id for message in page.messages] != [number]:
        raise TailroomError(f"there is no message {number}; see `tailroom read --ids`", "not_found")
    return set(unpack(page.messages[0].line_ids))
