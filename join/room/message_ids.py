"""The ids that the relay gives messages. Files do not hold them."""

from __future__ import annotations

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.state import link_status, room_record, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tailroom.chat.grammar import Grammar
    from tailroom.chat.messages import Message

_PAGE = 1000


def at_offsets(chat: str, offsets: Sequence[int]) -> list[int | None]:
    """The id of the message at each offset, which is the `message` of any of its lines.

    None where it is not known: in a local file, without the relay, or for a forgotten message.
    """
    try:
        record = connected(chat)
        # Without the request types, whose import takes longer than a run of corrwait.
        asked: dict[str, object] = {"file": record.file, "offsets": list(offsets)}
        return list(control.exchange(control.folder_for(record), "message_ids", asked))
    except TailroomError:
        return [None] * len(offsets)


def connected(chat: str) -> room_record.Record:
    """Raises if the chat can have no ids just now."""
    record = room_record.load(chat)
    if not record or not record.uid or link_status.load(chat).get("down"):
        raise TailroomError(
            "message numbers come from the relay, and this file is not connected to one; "
            "`tailroom read --ids` gives ids that work here",
            "unreachable",
        )
    sandbox.refuse("using the relay's message numbers")
    return record


def by_number(chat: str, number: int, room: Grammar) -> Message:
    from tailroom.chat import messages

    call: dict[str, object] = {"call": "one_message", "args": {"id": number}}
    match control.ask_plainly("relay", call, connected(chat)):
        case {"id": int(found), "raw": str(raw), "author": str() | None as author} as fields:
            message = messages.of_raw(raw, author, room, edited=bool(fields.get("edited")))
        case _:
            raise TailroomError(
                "the relay's answer is not a message; upgrade tailroom", "bad_frame"
            )
    message.id = found
    return message


def page_after(
    record: room_record.Record, after: int, limit: int
) -> tuple[list[dict[str, object]], bool]:
    """Up to `limit` messages past an id, in the relay's order, and whether more follow."""
    import msgspec

    from tailroom.protocol import calls

    found: list[dict[str, object]] = []
    has_more = True
    while has_more and len(found) < limit:
        page = control.ask_relay(calls.Messages(min(_PAGE, limit - len(found)), after), record)
        for each in page.messages:
            fields = msgspec.to_builtins(each)
            del fields["line_ids"], fields["meta"]
            found.append({**fields, "time": room_record.timestamp(each.at), **each.meta})
        after, has_more = page.position, page.has_more
    return found, has_more
