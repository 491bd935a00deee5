"""What the web page reads. These are operations, so that a guest's page works over any route."""

import asyncio
import re
import time
from typing import Annotated, Any

from msgspec import Meta

from tailroom.chat import messages
from tailroom.chat.printable import printable
from tailroom.chat.search import Query
from tailroom.errors import TailroomError
from tailroom.protocol.frames import Cursor, Natural
from tailroom.protocol.run import Run
from tailroom.relay.link.caller import Peer, operation
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import Room

_Limit = Annotated[int, Meta(ge=1, le=200)]
# A cursor whose checksum is text, since JavaScript would round it.
_Place = tuple[Natural, Annotated[str, Meta(pattern=r"^[0-9]{1,19}\Z")]]

# Characters of a message that come with a page, and then with each "Show more".
_SHOWN = 20_000
_PIECE = 200_000
_EXCERPT = 200
# A search answers after this many seconds, with the place from which to go on.
_SLICE = 0.15
_SCAN = 1 << 20


@operation
async def web_page(
    peer: Peer,
    token: str,
    room: str,
    limit: _Limit,
    before: Natural | None = None,
    after: Natural | None = None,
    cursor: _Place | None = None,
) -> dict[str, Any]:
    """`stale` says that what the page loaded up to `cursor` is no longer what the log holds."""
    found = (await peer.registry.admit(token, room)).room
    head = found.log.head
    if cursor and await _is_stale(found, Cursor(cursor[0], int(cursor[1]))):
        return {"stale": True}
    if after is None:
        page = await history.before(found, min(before or head.seq + 1, head.seq + 1), limit)
    else:
        page = await history.after(found, after, limit)
    listed = [
        _byline(each)
        | {"text": each.text[:_SHOWN], "length": len(each.text), "excerpt": _gist(each.text)}
        | {"quote": await _quote(found, each.reply_to) if each.reply_to else None}
        for each in page.messages
        if each.id <= head.seq
    ]
    place = (head.seq, str(head.check))
    return {"messages": listed, "has_more": page.has_more and bool(listed), "cursor": place}


async def _is_stale(room: Room, cursor: Cursor) -> bool:
    if not await room.log.holds(cursor):
        return True
    return any(entry.run.forget for entry in await room.log.read(cursor.seq, _SCAN))


def _byline(message: history.Message) -> dict[str, Any]:
    header = messages.parse(message.raw[:200].partition("\n")[0].encode() + b"\n")[0].header
    return {
        "id": message.id,
        "author": message.author and printable(message.author),
        "at": message.at,
        "stamp": header.stamp if header else "",
        "forwarded": message.forwarded,
    }


def _excerpt(text: str) -> str:
    return printable(" ".join(text[:_EXCERPT].split()))


def _gist(text: str) -> str:
    """The first line, without the commonest marks of markdown."""
    return _excerpt(re.sub(r"\*\*|`", "", text[:_EXCERPT]).strip().partition("\n")[0])


async def _quote(room: Room, number: int) -> dict[str, Any] | None:
    try:
        quoted = await history.one(room, number)
    except TailroomError:
        return None  # It was forgotten, or the mark was typed by hand.
    return _byline(quoted) | {"excerpt": _gist(quoted.text)}


@operation
async def web_text(
    peer: Peer, token: str, room: str, id: Natural, start: Natural
) -> dict[str, Any]:
    """The next piece of a long message."""
    message = await history.one((await peer.registry.admit(token, room)).room, id)
    return {"text": printable(message.text[start : start + _PIECE]), "end": start + _PIECE}


@operation
async def web_search(
    peer: Peer, token: str, room: str, query: str, limit: _Limit, before: Natural | None = None
) -> dict[str, Any]:
    """Matches below `before`, newest first. The answer's `before` is null at the room's start."""
    found, wanted = (await peer.registry.admit(token, room)).room, Query.parse(query)
    before = before or found.log.head.seq + 1
    hits: list[dict[str, Any]] = []
    stop = time.monotonic() + _SLICE
    entries = await found.log.read(max(0, before - 2), 1)
    while entries:
        for entry in reversed(entries):
            if not wanted.candidates(_signed(entry.run)):
                continue
            for each in reversed(history.of_entry(found, entry)):
                if each.id < before and wanted.matches(each.author, each.text):
                    if len(hits) == limit:
                        return {"hits": hits, "before": each.id + 1}
                    hits.append(_byline(each) | {"pieces": _marked(each.text, wanted.terms)})
            # Parsing is slow enough to hold up the room's lines.
            await asyncio.sleep(0)
        if time.monotonic() > stop and entries[0].first > 1:
            return {"hits": hits, "before": entries[0].first}
        entries = await found.log.read_back(entries[0].first, _SCAN)
    return {"hits": hits, "before": None}


def _signed(run: Run) -> bytes:
    """A guest's bare text is that guest's, though it does not hold the name."""
    return b"[00:00 %s]\n%s" % (run.by.encode(), run.text) if run.by else run.text


def _marked(text: str, terms: list[str]) -> list[str]:
    """The text around the first match, cut so that every second piece is a match."""
    if not terms:
        return [_excerpt(text)]
    term = re.compile(f"({'|'.join(map(re.escape, terms))})", re.IGNORECASE)
    first = term.search(text)
    start = max(0, first.start() - _EXCERPT // 3) if first else 0
    lead, trail = "…" * bool(start), "…" * (start + _EXCERPT < len(text))
    return term.split(lead + _excerpt(text[start:]) + trail)
