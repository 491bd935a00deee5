"""A room's log as numbered messages. A message's id is the number of its first line."""

from tailroom import names
from tailroom.chat import messages, replies
from tailroom.errors import TailroomError
from tailroom.protocol import frames
from tailroom.protocol.calls import Message as Message
from tailroom.protocol.calls import Page as Page
from tailroom.relay.rooms import paging
from tailroom.relay.rooms.room import Room
from tailroom.relay.storage.base import Entry

PAGE_BYTES = 256 << 10


def _one_liner(room: Room, entry: Entry) -> Message | None:
    """Most entries are one line under its sender's own header, which needs no grouping."""
    run = entry.run
    [line] = messages.parse(run.text)
    if not line.header or line.header.author != entry.seat or run.by not in ("", entry.seat):
        return None
    text, reply_to = replies.split(messages.Message(line).text)
    seat, at, meta = entry.seat, entry.at, entry.meta
    return Message(
        entry.cursor.seq, seat, text, line.text, at, seat, False, meta, run.ids, reply_to
    )


def of_entry(room: Room, entry: Entry) -> list[Message]:
    if entry.run.forget:
        return []
    if entry.run.count == 1 and (only := _one_liner(room, entry)):
        return [only]
    run = entry.run.living()
    stored = entry.run.line_ids()
    numbers = {each: entry.first + index for index, each in enumerate(stored)}
    ids = stored if run is entry.run else run.line_ids()
    lines = messages.parse(run.text)
    id_at = {line.start: each for line, each in zip(lines, ids, strict=True)}
    found = []
    for message in messages.group(lines):
        own = [id_at[line.start] for line in message.lines]
        author, text = message.author, message.text
        if run.by and (author is None or names.seat_of(author) != names.fold(run.by)):
            author, text = run.by, message.raw
        text, reply_to = replies.split(text)
        speaker = names.seat_of(author or entry.seat)
        forwarded = speaker in room.guests and speaker != names.fold(entry.seat)
        found.append(
            Message(
                numbers[own[0]],
                author,
                text,
                message.raw,
                entry.at,
                entry.seat,
                forwarded,
                entry.meta,
                b"".join(own),
                reply_to,
            )
        )
    return found


async def after(room: Room, number: int, limit: int) -> Page:
    """The first messages with an id above `number`."""
    found: list[Message] = []
    size, position = 0, number
    while entries := await room.log.read(position, min(frames.BATCH, 128 * (limit + 1))):
        position = entries[-1].cursor.seq
        for entry in entries:
            parts = paging.windows(entry, number + 1, limit + 1 - len(found))
            for message in (each for part in parts for each in of_entry(room, part)):
                if message.id > number:
                    size += len(message.raw.encode())
                    if len(found) == limit or (found and size > PAGE_BYTES):
                        return Page(found, True)
                    found.append(message)
    return Page(found, False)


async def one(room: Room, number: int) -> Message:
    for message in (await after(room, max(0, number - 1), 1)).messages:
        if message.id == number:
            return message
    raise TailroomError(f"this room has no message {number}", "unknown_message")


async def before(room: Room, number: int | None, limit: int) -> Page:
    """The last messages with an id below `number`, or of all, oldest first."""
    number = room.log.head.seq + 1 if number is None else number
    found: list[Message] = []
    size = 0
    entries = await room.log.read(max(0, number - 2), 1) or await room.log.read_back(number, 1)
    while entries:
        for entry in reversed(entries):
            parts = paging.windows(entry, number - 1, limit + 1 - len(found), backwards=True)
            for message in (each for part in parts for each in reversed(of_entry(room, part))):
                if message.id < number:
                    size += len(message.raw.encode())
                    if len(found) == limit or (found and size > PAGE_BYTES):
                        return Page(found[::-1], True)
                    found.append(message)
        entries = await room.log.read_back(entries[0].first, min(frames.BATCH, 128 * (limit + 1)))
    return Page(found[::-1], False)
