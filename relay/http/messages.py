"""Posting and reading messages, and each seat's place among them."""

import asyncio
import contextlib
from typing import Annotated

import msgspec
from aiohttp import web

from tailroom.chat import attachments, replies
from tailroom.chat.interest import Interest
from tailroom.errors import TailroomError
from tailroom.protocol.calls import ClientId
from tailroom.protocol.frames import Natural
from tailroom.relay.http import files, requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms import filtering, history, posting, receipts
from tailroom.relay.rooms.room import Caller, Credentials


class _PostBody(msgspec.Struct):
    text: str
    client_id: ClientId | None = None
    reply_to: Natural | None = None
    question: bool = False
    attachments: list[schemas.ApiAttachment] = []


class _PageBody(msgspec.Struct, omit_defaults=True):
    messages: list[schemas.ApiMessage]
    has_more: bool
    next_after: int
    ended: bool = False
    header: str = ""


class _Place(msgspec.Struct, omit_defaults=True):
    after: Natural
    early: list[str] = []


class _Move(msgspec.Struct):
    after: Natural | None = None
    skipped_to: Natural = 0
    early: list[Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,18}-[0-9a-f]{8}\Z")]] = []


async def post(request: web.Request) -> web.Response:
    token, caller = await requests.authorize(request)
    registry, held = request.app[REGISTRY], Credentials(caller.room, [token])
    sent = await requests.body(request, _PostBody)
    attached = [attachments.Attachment(e.name, e.size, e.blake3) for e in sent.attachments]
    await files.check_whole(request, held.room, attached)
    text = attachments.appended(sent.text, attached)
    # The seat may have been revoked while the body was on its way.
    if registry.catch_up:
        await registry.catch_up(held.room.uid)
    if sent.question and sent.reply_to is not None:
        raise TailroomError("a message is a question or a reply, not both", "bad_request")
    text = replies.with_mark(text, replies.QUESTION) if sent.question else text
    # Beforehand, since a listener that the message wakes stops listening.
    present = held.room.info
    message, is_new = await posting.post(
        held.current(), text, sent.client_id, sent.reply_to, meta=requests.origin(request)
    )
    posted = schemas.message(held.room, message)
    posted.delivery = receipts.states(present, message) or None
    return schemas.answer(posted, 201 if is_new else 200)


async def read(request: web.Request) -> web.Response:
    token, caller = await requests.authorize(request)
    room, limit, wait = caller.room, requests.limit(request), requests.wait(request)
    start, before = request.query.get("after") or "0", request.query.get("before")
    with_raw, on_mention, only_others, only_urgent, only_unread = (
        requests.switch(request, each) for each in ("raw", "mentions", "others", "urgent", "unread")
    )
    place = await _place(request, caller) if only_unread or start == "cursor" else _Place(0)
    after = place.after if start == "cursor" else requests.whole(start, "after")
    only_others = only_others or on_mention or only_urgent
    reader = Interest(caller.names[0], on_mention)
    wanted = filtering.Filter(reader, only_others, only_urgent, place.early)
    if before is None:
        page = await filtering.after(room, after, limit, wanted)
        if wait and not page.messages:
            page = await _await_page(token, caller, page, limit, wait, wanted)
    elif only_others or only_unread:
        raise TailroomError(
            "others, mentions, urgent and unread go with after, not before", "bad_request"
        )
    else:
        end = None if before == "end" else requests.whole(before, "before")
        page = await history.before(room, end, limit)
        page.position = page.messages[-1].id if page.messages else after
    room.admit(token)
    found = [schemas.message(room, each, with_raw) for each in page.messages]
    wants_previews = requests.switch(request, "preview")
    for served, each in zip(found, page.messages, strict=True):
        served.tag = filtering.tag(each) if only_urgent else None
        if wants_previews:
            schemas.shorten(room, served, each, reader.name)
    header = room.style.header if with_raw else ""
    return schemas.answer(_PageBody(found, page.has_more, page.position, room.config.ended, header))


async def one(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    room, with_raw = caller.room, requests.switch(request, "raw")
    message = schemas.message(room, await requests.message(request, room), with_raw)
    message.header = room.style.header if with_raw else ""
    return schemas.answer(message)


async def _await_page(
    token: str,
    caller: Caller,
    page: history.MessagePage,
    limit: int,
    wait: float,
    wanted: filtering.Filter,
) -> history.MessagePage:
    """Reads on from an empty page, until there are messages or the room ends."""
    room, had_ended = caller.room, caller.room.config.ended
    with contextlib.suppress(TimeoutError), room.attend(caller, follow_presence=False) as wake:
        async with asyncio.timeout(wait):
            while True:
                wake.clear()
                room.admit(token)
                page = await filtering.after(room, page.position, limit, wanted)
                if page.messages or (room.config.ended and not had_ended):
                    break
                await wake.wait()
    return page


async def _place(request: web.Request, caller: Caller) -> _Place:
    stored = await receipts.cursor(request.app[REGISTRY].store, caller.room, caller.names[0])
    return _Place(stored.after, stored.early)


async def cursor(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    return schemas.answer(await _place(request, caller))


async def advance(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    move = await requests.body(request, _Move)
    if move.after is None and not move.early:
        raise TailroomError("give `after`, or `early` with some tags", "bad_request")
    wanted = move.after or 0
    if wanted > caller.room.log.head.seq:
        raise TailroomError(f"the room has not reached message {wanted}", "unknown_message")
    stored = await receipts.advance(
        request.app[REGISTRY].store,
        caller.room,
        caller.names[0],
        wanted,
        move.early,
        move.skipped_to,
    )
    return schemas.answer(_Place(stored.after, stored.early))
