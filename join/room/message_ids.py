"""The ids that the relay gives messages. Files do not hold them."""

from __future__ import annotations

import msgspec

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.state import link_status, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tailroom.chat.messages import Message

_PAGE = 1000


def _connected(chat: str) -> room_record.Record:
    record = room_record.load(chat)
    if not record or not record.uid or link_status.load(chat).get("down"):
        raise TailroomError(
            "ids come from the relay, and this file is not connected to one", "unreachable"
        )
    return record


def check_exists(chat: str, number: int) -> None:
    found, _ = page_after(_connected(chat), max(0, number - 1), 1)
    if [message["id"] for message in found] != [number]:
        raise TailroomError(
            f"this room has no message {number}; see `tailroom read --ids`", "unknown_message"
        )


def ids_for(chat: str, found: list[Message]) -> list[int | None]:
    """The id of each of a file's last messages. None for one that the relay does not have."""
    record = _connected(chat)
    page = control.ask_relay(calls.Messages(min(_PAGE, len(found) + 20)), record)
    numbers: dict[str, list[int]] = {}
    for each in page.messages:
        numbers.setdefault(_first_line(each.raw), []).append(each.id)
    ids: list[int | None] = []
    for message in reversed(found):
        lines = message.raw.partition("⟨continued⟩\n")[2] or message.raw
        twins = numbers.get(_first_line(lines))
        ids.append(twins.pop() if twins else None)
    return ids[::-1]


def _first_line(raw: str) -> str:
    return raw.strip().partition("\n")[0].strip()


def page_after(
    record: room_record.Record, after: int, limit: int
) -> tuple[list[dict[str, Any]], bool]:
    """Up to `limit` messages past an id, in the relay's order, and whether more follow."""
    found: list[dict[str, Any]] = []
    has_more = True
    while has_more and len(found) < limit:
        start = found[-1]["id"] if found else after
        page = control.ask_relay(calls.Messages(min(_PAGE, limit - len(found)), start), record)
        found += msgspec.to_builtins(page.messages)
        has_more = page.has_more
    for message in found:
        del message["line_ids"]
        message |= {"time": room_record.timestamp(message["at"]), **message.pop("meta")}
    return found, has_more
