"""What has become of the reader's latest messages. This asks the relay, so it may block."""

from tailroom import names
from tailroom.chat import claim_lines
from tailroom.chat.messages import Message
from tailroom.join.api.file_room import FileRoom
from tailroom.join.room import posting, receipts
from tailroom.state import room_record, sent_mark
from tailroom.state.permissions import Permissions

_RECENT, _OWN = 100, 5


def notes(room: FileRoom, written: sent_mark.Version | None) -> dict[tuple[int, str], str]:
    """By the offset and text of a message's last line. `written` is the chat after the last post.

    A note that the next message has too is left out.
    """
    own = [
        each
        for each in room.latest(_RECENT)
        if names.fold(each.author or "") == names.fold(room.name)
        and each.text.strip()
        and not claim_lines.is_one(each.lines)
    ][-_OWN:]
    if not own:
        return {}
    given = room.given_to(room.numbered(own))
    said = [f"✓ given to {', '.join(each)}" if each else "" for each in given]
    chat = room.file
    is_queued = bool(written and room_record.exists(chat) and not sent_mark.covers(chat, written))
    awaited = _awaited(room, own[-1], given[-1], is_queued)
    found = {}
    for message, note, following in zip(own, said, [*said[1:], None], strict=True):
        if following is None:
            note = "; ".join(filter(None, [note, awaited]))
        if note and note != following:
            last = next(line for line in reversed(message.lines) if not line.inert)
            found[last.start, last.text] = note
    return found


def _awaited(room: FileRoom, message: Message, given: list[str], is_queued: bool) -> str:
    """How things stand for the addressees who have not had it."""
    states = posting.states_of(Permissions(room.file), room.name, message.raw, is_queued)
    reached = {*given, *map(names.seat_of, given)}
    states = {name: state for name, state in states.items() if name not in reached}
    return receipts.Receipt(states, []).summary or ("queued here" if is_queued else "")
