"""Answers what the web page reads: pages of messages, long texts and searches."""

import asyncio
import re
import time

from msgspec.structs import replace

from tailroom.chat import times
from tailroom.chat.printable import printable
from tailroom.chat.search import Query
from tailroom.errors import TailroomError
from tailroom.protocol import web_calls
from tailroom.protocol.frames import Cursor
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import Room

# Characters of a message that come with a page, and then with each "Show more".
_SHOWN = 20_000
_PIECE = 200_000
_EXCERPT = 200
# A search answers after this many seconds, with the place from which to go on.
_SLICE = 0.15
_SCAN = 1 << 20
# Seconds between a header's time and its arrival, within which they mean the same moment.
_PROMPT = 300


async def page(peer: Peer, call: web_calls.Page) -> web_calls.Timeline:
    room = (await peer.admit(call)).room
    head = room.log.head
    if call.cursor and await _is_stale(room, Cursor(call.cursor[0], int(call.cursor[1]))):
        return web_calls.Timeline(stale=True)
    if call.after is None:
        end = min(call.before or head.seq + 1, head.seq + 1)
        found = await history.before(room, end, call.limit)
    else:
        found = await history.after(room, call.after, call.limit)
    shown = [each for each in found.messages if each.id <= head.seq]
    listed, updated = [], []
    for each in shown:
        if changed := each.continues or each.edits:
            updated.append(await _shown(room, replace(each, id=changed)))
        else:
            listed.append(await _shown(room, each))
    has_more, position = found.has_more and bool(shown), min(found.position, head.seq)
    cursor = head.seq, str(head.check)
    return web_calls.Timeline(listed, has_more, cursor, updated=updated, position=position)


async def _shown(room: Room, message: history.NumberedMessage) -> web_calls.ShownMessage:
    return {
        **_byline(room, message),
        "text": message.text[:_SHOWN],
        "length": len(message.text),
        "excerpt": _gist(message.text),
        "quote": await _quote(room, message.reply_to) if message.reply_to else None,
        "body": [],
        "shown": 0,
    }


async def _is_stale(room: Room, cursor: Cursor) -> bool:
    if not await room.log.holds(cursor):
        return True
    later = await room.log.read(cursor.seq, _SCAN)
    return any(entry.run.forget and not entry.run.edits for entry in later)


def _byline(room: Room, message: history.NumberedMessage) -> web_calls.Byline:
    header = history.header_of(room, message)
    stamp = header.stamp if header else ""
    return {
        "id": message.id,
        "author": message.author and printable(message.author),
        "at": message.at,
        "stamp": stamp,
        "written": _moment(room, stamp, message.at),
        "forwarded": message.forwarded,
        "edited": message.edited,
    }


def _moment(room: Room, stamp: str, arrived: float) -> float | None:
    """A stamp's meaning is known if it reads, in its own zone or the room's, as when it came."""
    date, seconds, offset = times.moment(stamp)
    if seconds is None:
        return None
    offset = (room.style.clock(arrived).tm_gmtoff or 0) if offset is None else offset
    written = arrived - (arrived + offset - seconds + _PROMPT) % 86400 + _PROMPT
    is_that_day = date in (None, time.gmtime(round(written) + offset)[:3])
    return round(written) if is_that_day and arrived - written <= _PROMPT else None


def _excerpt(text: str) -> str:
    return printable(" ".join(text[:_EXCERPT].split()))


def _gist(text: str) -> str:
    """The first line, without the commonest marks of markdown."""
    return _excerpt(re.sub(r"\*\*|`", "", text[:_EXCERPT]).strip().partition("\n")[0])


async def _quote(room: Room, number: int) -> web_calls.Quote | None:
    try:
        quoted = await history.one(room, number)
    except TailroomError:
        return None  # It was forgotten, or the mark was typed by hand.
    return {**_byline(room, quoted), "excerpt": _gist(quoted.text)}


async def text(peer: Peer, call: web_calls.Text) -> web_calls.TextPiece:
    message, end = await history.one((await peer.admit(call)).room, call.id), call.start + _PIECE
    return web_calls.TextPiece(printable(message.text[call.start : end]), end)


async def search(peer: Peer, call: web_calls.Search) -> web_calls.Hits:
    found, wanted = (await peer.admit(call)).room, Query.parse(call.query)
    before = call.before or found.log.head.seq + 1
    hits: list[web_calls.Hit] = []
    stop = time.monotonic() + _SLICE
    entries = await found.log.read(max(0, before - 2), 1)
    while entries:
        for entry in reversed(entries):
            run = entry.run
            if not (wanted.may_match(run.text, [run.by]) or found.log.updates.within(entry)):
                continue
            for each in reversed(await history.current(found, entry, found.log.head.seq)):
                if each.id < before and wanted.matches(each.author, each.text):
                    if len(hits) == call.limit:
                        return web_calls.Hits(hits, each.id + 1)
                    pieces = _marked(each.text, wanted.terms)
                    hits.append({**_byline(found, each), "pieces": pieces})
            # Parsing is slow enough to hold up the room's lines.
            await asyncio.sleep(0)
        if time.monotonic() > stop and entries[0].first > 1:
            return web_calls.Hits(hits, entries[0].first)
        entries = await found.log.read_back(entries[0].first, _SCAN)
    return web_calls.Hits(hits, None)


def _marked(text: str, terms: list[str]) -> list[str]:
    """The text around the first match, cut so that every second piece is a match."""
    if not terms:
        return [_excerpt(text)]
    term = re.compile(f"({'|'.join(map(re.escape, terms))})", re.IGNORECASE)
    first = term.search(text)
    start = max(0, first.start() - _EXCERPT // 3) if first else 0
    lead, trail = "…" * bool(start), "…" * (start + _EXCERPT < len(text))
    return term.split(lead + _excerpt(text[start:]) + trail)


HANDLERS = [
    web_calls.Page.handled_by(page),
    web_calls.Text.handled_by(text),
    web_calls.Search.handled_by(search),
]
