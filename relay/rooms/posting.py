"""Posting for a caller that has no file: the relay writes the header and gives the line ids."""

import asyncio
import re
from weakref import WeakKeyDictionary

from tailroom.chat import compose, grammar, messages, replies
from tailroom.chat.structure import CODE
from tailroom.errors import TailroomError
from tailroom.protocol import admission
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.relay.rooms import history
from tailroom.relay.rooms.drafts import RelayDraft
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.storage.base import Entry

_RECENT = 20
# The bytes at the end of a log in which the last day divider is looked for.
_DIVIDER_WITHIN = 1 << 20
_DIVIDER = re.compile(rb"^--- (\d{4})-(\d\d)-(\d\d) ---", re.MULTILINE)


class _Latest:
    """How a room's latest messages are written, as of line `seq`, and the day that they are in."""

    def __init__(self, room: grammar.Grammar) -> None:
        self.grammar = room
        self.seq = -1
        self.recent: list[messages.Header] = []
        self.day: tuple[int, ...] = ()
        # Posts that come together read the log once.
        self.reading = asyncio.Lock()

    async def learn(self, room: LiveRoom) -> None:
        seq = room.log.head.seq
        found = (await history.before(room, None, _RECENT)).messages
        headers = (history.header_of(room, each) for each in found)
        self.seq, self.recent = seq, [header for header in headers if header]

    def follow(self, entries: list[Entry]) -> None:
        """Spares the next post from reading the log, unless another has written meanwhile."""
        if entries and entries[0].first == self.seq + 1:
            run = entries[0].run
            if head := self.grammar.match(run.lines()[run.roles.find(b"H")]):
                header = messages.Header.of(head, self.grammar)
                self.seq, recent = entries[-1].cursor.seq, [*self.recent, header]
                # Of headers that are all alike, one just written tells as much as they all.
                alike = {each.dialect for each in recent} in ({"flat"}, {"learned"})
                self.recent = recent[-1 if alike else -_RECENT :]


_latest: WeakKeyDictionary[LiveRoom, _Latest] = WeakKeyDictionary()


async def _last_day(room: LiveRoom) -> tuple[int, ...]:
    """The day of the last divider or, if there is none, the day on which the last line came."""
    entries = await room.log.read_back(room.log.head.seq + 1, _DIVIDER_WITHIN)
    for run in (entry.run for entry in reversed(entries)):
        for found in reversed(list(_DIVIDER.finditer(run.text))):
            if run.roles[run.text.count(b"\n", 0, found.start())] != CODE:
                return tuple(map(int, found.groups()))
    return room.style.clock(entries[-1].at)[:3] if entries else ()


async def composed(room: LiveRoom, name: str, text: str) -> bytes:
    """`text` as one message, with the room's header and in its zone."""
    headers, now = room.style.grammar, room.style.clock()
    latest = _latest.get(room)
    if not latest or latest.grammar is not headers:
        latest = _latest[room] = _Latest(headers)
    if latest.seq != room.log.head.seq or latest.day < now[:3]:
        async with latest.reading:
            if latest.seq != room.log.head.seq:
                await latest.learn(room)
            if latest.day < now[:3]:
                latest.day = max(latest.day, await _last_day(room))
    new_day = bool(latest.recent) and latest.day < now[:3]
    initials = room.config.suffix == ".txt"
    data = compose.message(name, text, now, headers, latest.recent, initials, new_day)
    if new_day:
        latest.day = now[:3]
    return data


async def post(
    caller: Caller,
    text: str,
    client_id: str | None = None,
    reply_to: int | None = None,
    meta: EntryMeta | None = None,
) -> tuple[history.NumberedMessage, bool]:
    """The stored message, and whether it is new."""
    room, seat = caller.room, caller.require_writer()
    _check_size(len(text))  # Composing takes many times a text's size.
    if reply_to is not None:
        answered = await history.one(room, reply_to)
        text = replies.marked(text, answered.id, answered.author, seat)
    data = await composed(room, seat, text)
    if client_id:
        meta = (meta or EntryMeta()) | {"client_id": client_id}
    draft = RelayDraft.of(data, "" if caller.is_host else seat, room.style.grammar)
    return await commit(room, draft, seat, meta)


async def commit(
    room: LiveRoom, draft: RelayDraft, seat: str, meta: EntryMeta | None, bucket: str = ""
) -> tuple[history.NumberedMessage, bool]:
    """Stores a message once for each `client_id` in its `meta`. It counts for the seat's rate."""
    is_new = False
    try:
        message, is_new = await _store(room, draft, seat, meta, bucket)
    finally:
        if not is_new and grammar.is_day_divider(draft.lines[0]):
            _latest.pop(room, None)  # The next post must bring the divider.
    return message, is_new


def _check_size(size: int) -> None:
    if size > grammar.MAX_LINE:
        raise TailroomError("the message is over the limit of 1 MiB", "too_large")


async def _store(
    room: LiveRoom, draft: RelayDraft, seat: str, meta: EntryMeta | None, bucket: str
) -> tuple[history.NumberedMessage, bool]:
    _check_size(len(draft.text))
    if why := draft.by and admission.forgery(
        draft.text, draft.lines, draft.roles, room.style.grammar, draft.by, room.member_names
    ):
        raise TailroomError(f"{why}; take out the header that the text hides", "not_your_name")
    room.charge(bucket or seat, len(draft.text))
    if room.log.allowance:
        room.log.allowance.check(len(draft.text))
    latest = _latest.get(room)
    entries = await room.log.publish([], seat, meta, latest.follow if latest else None, draft)
    is_new = bool(entries)
    if not is_new:
        entries = await room.log.read(await room.log.receipt(seat, meta or {}) - 1, 1)
    for message in await history.current(room, entries[0], room.log.head.seq):
        return message, is_new
    raise TailroomError("that message was stored, and has since been forgotten", "forgotten")
