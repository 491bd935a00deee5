"""Answers what the page reads: pages of messages, their text as typed, and searches."""

import asyncio
import re

from tailroom.chat import attachments, claim_lines, keys
from tailroom.chat.interest import Interest
from tailroom.chat.messages import Header, Message
from tailroom.chat.printable import printable
from tailroom.chat.search import Query
from tailroom.relay.web import calls
from tailroom.relay.web.source import Placed, RoomSource

# Characters of a message that come with a page, and then with each "Show more".
_SHOWN = 20_000
_PIECE = 200_000
_EXCERPT = 200
# How many messages above a page are searched for one that a reply names by its key.
KEYS_WITHIN = 200


async def page(source: RoomSource, call: calls.Page) -> calls.Timeline:
    from tailroom.relay.web import markup

    if call.after is None:
        window = await source.before(call.before, call.limit)
    else:
        window = await source.after(call.after, call.limit)
    found = window.updated + window.messages
    answered = await _answered(source, found)
    texts = [each.message.text for each in found]
    bodies = await asyncio.to_thread(markup.render, [_body(each.message) for each in found])
    interest = Interest(source.me, on_mention=True)
    shown: list[calls.ShownMessage] = [
        {
            **_byline(each),
            "as_quote": _quote(each.ref, each.message),
            "answers": _quote(ref, answered.get(ref)) if (ref := each.message.reply_to) else None,
            "for_me": interest.is_woken_by(each.message),
            "has_receipt": interest.is_author(each.message.author)
            and not claim_lines.is_one(each.message.lines),
            "is_question": each.message.is_question,
            "files": list(map(calls.File.of, each.message.attachments)),
            "body": body,
            "shown": min(len(text), _SHOWN),
            "length": len(text),
            "spans": each.spans,
            "version": source.mark[1],
        }
        for each, text, body in zip(found, texts, bodies, strict=True)
    ]
    split = len(window.updated)
    return calls.Timeline(shown[split:], window.has_more, window.position, shown[:split])


def _body(message: Message) -> str:
    """What a page brings of its text. Its files are shown apart."""
    text, files = message.text[:_SHOWN], message.attachments
    if not files:
        return text
    return "\n".join(line for line in text.split("\n") if attachments.parse(line) not in files)


def _in_short(message: Message) -> str:
    """Its text, with only the name of each file."""
    text = message.text
    for file in message.attachments:
        text = text.replace(file.line, f"{attachments.MARK} {file.name}")
    return text


async def _answered(source: RoomSource, found: list[Placed]) -> dict[int | str, Message | None]:
    """What the replies among the messages answer, as far as that is at hand."""
    wanted = {each.message.reply_to for each in found}
    numbers = [ref for ref in wanted if isinstance(ref, int)]
    answered: dict[int | str, Message | None]
    answered = dict(zip(numbers, await asyncio.gather(*map(source.numbered, numbers)), strict=True))
    if any(isinstance(ref, str) for ref in wanted):
        above = await source.before(found[0].id, KEYS_WITHIN)
        for each in above.messages + found:
            answered |= dict.fromkeys(keys.as_it_grew(each.message.lines), each.message)
    return answered


def _byline(found: Placed) -> calls.Byline:
    message = found.message
    return {
        "id": found.id,
        "author": message.author and printable(message.author),
        "heading": _heading(message.header) if message.header else "",
        "day": found.day,
        "stamp": found.stamp,
        "written": found.written,
        "received": found.received,
        "forwarded": found.forwarded,
        "edited": message.edited or found.edited,
    }


def _heading(header: Header) -> str:
    """A header's words, without its time, its author and its punctuation."""
    if header.dialect != "round" and not header.is_rooms_own:
        return ""
    rest = header.prefix.replace(header.stamp, "", 1)
    rest = re.sub(rf"(?<!\w)@?{re.escape(header.author)}(?!\w)", "", rest, count=1)
    words = re.sub(r"[\[\]*|]|\(\)", " ", rest).split()
    kept = [word for word in words if word in ("→", "->", "=>") or re.search(r"\w", word)]
    return printable(" ".join(kept).rstrip(":"))


def _excerpt(text: str) -> str:
    return printable(" ".join(text[:_EXCERPT].split()))


def _quote(ref: int | str, message: Message | None) -> calls.Quote:
    if message is None:
        return {"ref": ref, "author": None, "excerpt": None}
    first_line = _in_short(message)[:_EXCERPT].strip().partition("\n")[0]
    author = message.author and printable(message.author)
    return {"ref": ref, "author": author, "excerpt": _excerpt(first_line)}


async def find(source: RoomSource, call: calls.Find) -> calls.Found:
    found = await source.find(keys.checked_id(call.ref))
    return calls.Found(found.id, _quote(call.ref, found.message))


async def text(source: RoomSource, call: calls.Text) -> calls.TextPiece:
    found, end = await source.find(keys.checked_id(call.ref)), call.start + _PIECE
    return calls.TextPiece(printable(found.message.text[call.start : end]), end)


async def search(source: RoomSource, call: calls.Search) -> calls.Hits:
    query = Query.parse(call.query)
    found, before = await source.search(query, call.before, call.limit)
    hits: list[calls.Hit] = [
        {**_byline(each), "pieces": _marked(_in_short(each.message), query.patterns)}
        for each in found
    ]
    return calls.Hits(hits, before)


def _marked(text: str, patterns: list[str]) -> list[str]:
    """The text around the first match, cut so that every second piece is a match."""
    if not patterns:
        return [_excerpt(text)]
    term = re.compile(f"({'|'.join(patterns)})", re.IGNORECASE)
    first = term.search(text)
    start = max(0, first.start() - _EXCERPT // 3) if first else 0
    lead, trail = "…" * bool(start), "…" * (start + _EXCERPT < len(text))
    return term.split(lead + _excerpt(text[start:]) + trail)
