"""A room's log as numbered messages. A message's id is the number of its first line.

It keeps that id and its place when later parts join it, and when it is edited.
"""

import asyncio
from collections.abc import AsyncIterator
from itertools import count

from msgspec.structs import replace

from tailroom import names
from tailroom.chat import keys, messages
from tailroom.chat.structure import BARE, FORGOTTEN, HEADER, RESUME, Cut
from tailroom.protocol import frames
from tailroom.protocol.calls import MessagePage as MessagePage
from tailroom.protocol.calls import NumberedMessage as NumberedMessage
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run
from tailroom.relay.rooms import paging, updates
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import Entry

PAGE_BYTES = 256 << 10


def _lines(room: LiveRoom, run: Run) -> list[messages.Line]:
    roles, cuts = run.roles.replace(b"X", b"-"), None
    if run.by and (BARE in roles or RESUME in roles):
        cuts = {at: Cut(0, BARE, run.by) for at, role in enumerate(roles) if role in b"SR"}
    return messages.with_roles(run.text, roles, room.style.grammar, cuts=cuts)


def _numbered(
    room: LiveRoom, entry: Entry, number: int, message: messages.Message, line_ids: bytes
) -> NumberedMessage:
    author, by, seat, raw = message.author, entry.run.by, entry.seat, message.raw
    if by and author != by and names.seat_of(author or "") != names.fold(by):
        # Such as `[A] the first option`, which is no header when a guest writes it.
        author, message.lines[0].role, message.header = by, BARE, None
    speaker = author and author != seat and bool(room.guests) and names.seat_of(author)
    forwarded = speaker in room.guests and speaker != names.fold(seat)
    reply_to = message.reply_to if "⟩" in raw else None
    reply_to = reply_to if isinstance(reply_to, int) else None
    at, meta = entry.at, entry.meta
    return NumberedMessage(
        number, author, message.text, raw, at, seat, forwarded, meta, line_ids, reply_to
    )


def of_entry(room: LiveRoom, entry: Entry) -> list[NumberedMessage]:
    """What this entry alone holds: a later part or a new version is a message like any other."""
    run = entry.run
    if run.forget:
        return []
    lines = _lines(room, run)
    first, ids = entry.first, run.line_ids()
    if run.roles.count(HEADER) == run.count:
        each = zip(count(first), map(messages.Message, lines), ids)
        return [_numbered(room, entry, number, message, own) for number, message, own in each]
    index = {line.start: at for at, line in enumerate(lines)}
    found = []
    for message in messages.group(lines):
        at = index[message.lines[0].start]
        line_ids = b"".join(ids[at : at + len(message.lines)])
        found.append(_numbered(room, entry, first + at, message, line_ids))
    return found


def parsed(room: LiveRoom, found: NumberedMessage, edited: bool = False) -> messages.Message:
    message = messages.of_raw(found.raw, found.author, room.style.grammar, edited=edited)
    message.id = found.id
    return message


def header_of(room: LiveRoom, message: NumberedMessage) -> messages.Header | None:
    headers = room.style.grammar
    head = headers.match(message.raw[:1000].partition("\n")[0].encode())
    header = messages.Header.of(head, headers) if head else None
    return header if header and header.author == message.author else None


async def _updated(room: LiveRoom, entry: Entry, number: int, end: int) -> NumberedMessage | None:
    """The message at a line of the entry, as the log up to line `end` has it."""
    at = number - entry.first
    own = updates.opening(entry.run.part(at, entry.run.count, entry.run.lines()))
    written = [replace(entry, run=own)]
    listed = room.log.updates.of(number, end)
    for update in listed:
        for later in await room.log.read(update.first - 1, 1):
            written.append(replace(later, run=updates.opening(later.run)))
    version = max((at for at, each in enumerate(written) if at and each.run.edits), default=0)
    if version > 1:
        spent = zip(listed, written[1:version], strict=False)
        room.log.updates.drop(number, {u.first for u, e in spent if FORGOTTEN in e.run.roles})
    # A part that the editor had not seen yet was not erased, and stays.
    parts = [written[version], *(each for each in written[1:] if not each.run.edits)]
    runs = [each.run for each in parts if FORGOTTEN not in each.run.roles]
    if not runs:
        return None
    ids, text, roles = map(b"".join, zip(*((r.ids, r.text, r.roles) for r in runs), strict=True))
    whole = Run(ids, text, runs[0].by, roles=roles[:1] + roles[1:].replace(b"R", b"B"))
    line_ids = b"".join([each.run.ids for each in written if FORGOTTEN not in each.run.roles])
    source = replace(entry, run=whole, seat=written[version].seat)
    found = _numbered(room, source, number, messages.Message(*_lines(room, whole)), line_ids)
    found.edited = version > 0
    return found


def _is_update(entry: Entry, message: NumberedMessage) -> bool:
    """A later part may open with blank lines, and is then numbered from its first text."""
    return bool(entry.parent) and message.id < entry.first + next(entry.run.messages())[1].stop


async def current(room: LiveRoom, entry: Entry, end: int) -> list[NumberedMessage]:
    """The messages that start in an entry, each with its updates up to line `end`."""
    found = of_entry(room, entry)
    updated = room.log.updates.within(entry)
    if not updated and not entry.parent:
        return found
    found = [m for m in found if m.id not in updated and not _is_update(entry, m)]
    found += filter(None, [await _updated(room, entry, number, end) for number in updated])
    return sorted(found, key=lambda message: message.id)


async def at_line(room: LiveRoom, number: int, end: int | None = None) -> NumberedMessage | None:
    """As the log up to line `end` has it. The id of an update stands for what it updates."""
    end = room.log.head.seq if end is None else end
    for whole in await room.log.read(number - 1, 1) if number > 0 else ():
        # Of the entry that holds the line, little more than that line's message.
        entry = next(paging.windows(whole, number, 1))
        if entry.parent and entry.first == number:
            return await at_line(room, entry.parent, end)
        return next((each for each in await current(room, entry, end) if each.id == number), None)
    return None


async def one(room: LiveRoom, number: int) -> NumberedMessage:
    if message := await at_line(room, number):
        return message
    raise keys.unknown(number)


async def _news(room: LiveRoom, entry: Entry, read_to: int, end: int) -> list[NumberedMessage]:
    """The record of the update that an entry opens with, unless a later one says it all."""
    listed = room.log.updates.of(entry.parent, end)
    if listed[-1:] and listed[-1].first == entry.first:
        for whole in filter(None, [await at_line(room, entry.parent, end)]):
            continues, edits = (None, whole.id) if entry.run.edits else (whole.id, None)
            since = entry.meta.get("mentioned", {})
            whole.mentioned_before = sorted(
                name
                for name in dict(messages.mentions(whole.raw))
                if since.get(updates.name_key(name), entry.first) <= read_to
            )
            return [replace(whole, id=entry.first, continues=continues, edits=edits)]
    return []


async def after(room: LiveRoom, number: int, limit: int) -> MessagePage:
    """The first messages with an id above `number`, and news of those up to it."""
    found: list[NumberedMessage] = []
    # What comes during the read is left for the next, or an update could slip between the two.
    size, position, reached, end = 0, number, number, room.log.head.seq
    while position < end and (
        entries := await room.log.read(position, min(frames.BATCH, 128 * (limit + 1)))
    ):
        position = entries[-1].cursor.seq
        for entry in (each for each in entries if each.cursor.seq <= end):
            for part in paging.windows(entry, number + 1, limit + 1 - len(found)):
                is_news = 0 < part.parent <= number < part.first
                news = await _news(room, part, number, end) if is_news else []
                reached = max(reached, part.parent and not news and part.first)
                for message in news + await current(room, part, end):
                    if message.id > number:
                        size += len(message.raw.encode())
                        if len(found) == limit or (found and size > PAGE_BYTES):
                            return MessagePage(found, True, reached)
                        found.append(message)
                        reached = message.id
    return MessagePage(found, False, reached)


async def before(room: LiveRoom, number: int | None, limit: int) -> MessagePage:
    """The last messages with an id below `number`, or of all, oldest first."""
    end = room.log.head.seq
    number = end + 1 if number is None else number
    found: list[NumberedMessage] = []
    size = 0
    entries = await room.log.read(max(0, number - 2), 1) or await room.log.read_back(number, 1)
    while entries:
        for entry in reversed(entries):
            for part in paging.windows(entry, number - 1, limit + 1 - len(found), backwards=True):
                for message in reversed(await current(room, part, end)):
                    if message.id < number:
                        size += len(message.raw.encode())
                        if len(found) == limit or (found and size > PAGE_BYTES):
                            return MessagePage(found[::-1], True)
                        found.append(message)
        entries = await room.log.read_back(entries[0].first, min(frames.BATCH, 128 * (limit + 1)))
    return MessagePage(found[::-1], False)


async def as_written(room: LiveRoom, number: int) -> AsyncIterator[tuple[Entry, NumberedMessage]]:
    """For readers that cannot change what they hold: each part and version past `number` apart."""
    position, end = number, room.log.head.seq
    while position < end and (entries := await room.log.read(position)):
        for entry in entries:
            for message in of_entry(room, entry):
                if _is_update(entry, message) and not message.author:
                    whole = await at_line(room, entry.parent, end)
                    message.author = whole.author if whole else None
                if message.id > number:
                    yield entry, message
        position = entries[-1].cursor.seq
        await asyncio.sleep(0)


async def numbers(room: LiveRoom, line_ids: list[bytes]) -> list[int | None]:
    """The id of the message that each line opens, resumes or replaces."""
    found: dict[bytes, int] = {}
    end = room.log.head.seq
    async for entry, held in room.log.holding(line_ids):
        found |= {each.line_ids[:ID_SIZE]: each.id for each in of_entry(room, entry)}
        for line_id, origin in updates.origins(entry, held):
            if room.log.updates.of(origin.number, end) and await at_line(room, origin.number, end):
                found[line_id] = origin.number
    return list(map(found.get, line_ids))
