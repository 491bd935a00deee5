"""Posting for a caller that has no file: the relay writes the header and gives the line ids."""

import time
from typing import Any
from weakref import WeakKeyDictionary

from tailroom import names
from tailroom.chat import compose, grammar, messages, replies
from tailroom.errors import TailroomError
from tailroom.relay import limits
from tailroom.relay.rooms import history
from tailroom.relay.rooms.drafts import Draft
from tailroom.relay.rooms.room import Caller, Room
from tailroom.relay.storage.base import Entry

_RECENT = 20


class _Style:
    """How a room's latest messages are written, as of line `seq`."""

    def __init__(self) -> None:
        self.seq = -1
        self.recent: list[messages.Header] = []
        self.day: tuple[int, ...] = ()

    async def learn(self, room: Room) -> None:
        seq = room.log.head.seq
        found = (await history.before(room, None, _RECENT)).messages
        lines = [each.raw.partition("\n")[0][:1000].encode() + b"\n" for each in found]
        recent = [line.header for line in messages.parse(b"".join(lines)) if line.header]
        all_flat = all(header.dialect == "flat" for header in recent)
        self.seq, self.recent = seq, recent[-1:] if all_flat else recent
        self.day = max(self.day, time.localtime(found[-1].at)[:3] if found else ())

    def follow(self, entries: list[Entry]) -> None:
        """A flat message among flat ones changes nothing, so the next post need not look."""
        all_flat = len(self.recent) == 1 and self.recent[0].dialect == "flat"
        if entries and all_flat and entries[0].first == self.seq + 1:
            self.seq = entries[-1].cursor.seq


_styles: WeakKeyDictionary[Room, _Style] = WeakKeyDictionary()


async def composed(room: Room, name: str, text: str) -> bytes:
    """`text` as one message in the room's dialect."""
    style = _styles.get(room) or _styles.setdefault(room, _Style())
    if style.seq != room.log.head.seq:
        await style.learn(room)
    now = time.localtime()
    new_day = bool(style.recent) and style.day < now[:3]
    data = compose.message(name, text, now, style.recent, room.config.suffix == ".txt", new_day)
    style.day = now[:3]
    return data


async def post(
    caller: Caller,
    text: str,
    client_id: str | None = None,
    reply_to: int | None = None,
    name: str = "",
    meta: dict[str, Any] | None = None,
) -> tuple[history.Message, bool]:
    """The stored message, and whether it is new. Only the host may choose a `name`."""
    room, seat = caller.room, caller.names[0]
    if seat not in caller.writers:
        raise TailroomError(f"{seat} has a read-only seat; ask for another invite", "read_only")
    if reply_to is not None:
        await history.one(room, reply_to)
    author = names.checked(name, instance=True) if name and caller.is_host else seat
    data = await composed(room, author, replies.marked(text, reply_to))
    if client_id:
        meta = {**(meta or {}), "client_id": client_id}
    return await commit(room, Draft.of(data, "" if caller.is_host else seat), seat, meta)


async def commit(
    room: Room, draft: Draft, seat: str, meta: dict[str, Any] | None, bucket: str = ""
) -> tuple[history.Message, bool]:
    """Stores a message once for each `client_id` in its `meta`. It counts for the seat's rate."""
    if len(draft.text) > grammar.MAX_LINE:
        raise TailroomError("the message is over the limit of 1 MiB", "too_large")
    if draft.by and (why := room.forgery(draft.text, draft.heads, draft.by)):
        raise TailroomError(f"{why}; take out the header that the text hides", "not_your_name")
    if wait := room.bucket(bucket or seat).take(len(draft.text)):
        raise limits.Throttled(wait)
    if room.log.allowance:
        room.log.allowance.check(len(draft.text))
    style = _styles.get(room)
    entries = await room.log.publish([], seat, meta, style.follow if style else None, draft)
    is_new = bool(entries)
    if not is_new:
        entries = await room.log.read(await room.log.receipt(seat, meta or {}) - 1, 1)
    for message in history.of_entry(room, entries[0]):
        return message, is_new
    raise TailroomError("that message was stored, and has since been forgotten", "forgotten")
