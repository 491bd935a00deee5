"""smalltoak's `/messages`, which treebird-chat's bridges use."""

import re
import time
from collections import deque
from datetime import UTC, datetime

from aiohttp import web

from tailroom import names, smalltoak
from tailroom.errors import TailroomError
from tailroom.protocol.entry_meta import SmalltoakFacts
from tailroom.relay.http import requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms import posting
from tailroom.relay.rooms.drafts import RelayDraft
from tailroom.relay.smalltoak import convert, directory

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_FIELD = 200
_WRITE_SIZE = 64 << 10


def _refusal(request: web.Request) -> web.Response | None:
    token = request.app[REGISTRY].smalltoak_token
    if not token:
        raise TailroomError("smalltoak is off here; start the relay with --smalltoak", "not_found")
    return (
        None if requests.shows(request, token) else schemas.answer({"error": "unauthorized"}, 401)
    )


def _checked(field: object) -> str:
    text = "" if field is None else str(field)
    if len(text) > _MAX_FIELD or not text.isprintable():
        raise TailroomError(
            f"fields other than text hold at most {_MAX_FIELD} printable characters", "bad_request"
        )
    return text


async def post(request: web.Request) -> web.Response:
    if refusal := _refusal(request):
        return refusal
    sent = await requests.body(request, smalltoak.WireMessage)
    facts: SmalltoakFacts = {
        "from": sent.sender,
        "priority": sent.priority,
        "reply_to": sent.reply_to,
    }
    for field in (sent.sender, sent.priority, sent.reply_to):
        _checked(field)
    if not sent.sender:
        raise TailroomError("`from` is empty", "bad_request")
    if not sent.text.strip():
        raise TailroomError("the message is empty; give some text", "empty_message")
    room = await directory.find_or_make(request.app[REGISTRY], _checked(sent.to))
    room.config.check_open()
    written = smalltoak.as_written(sent.text, room.style.grammar)
    if written and not re.fullmatch(names.AUTHOR, written[1]):
        written = None
    author = written[1] if written else smalltoak.name_for(sent.sender)
    for name in (author, sent.sender):
        if directory.is_reserved(room.config, name):
            raise TailroomError(
                f"the shared token cannot speak as {name} in this room; use another name",
                "not_your_name",
            )
    speaker = author.partition("#")[0]
    if not written:
        facts["wrapped"] = True
    data = written[0] if written else await posting.composed(room, author, sent.text)
    await directory.note_speaker(room, speaker)
    meta = requests.origin(request) | {"smalltoak": facts}
    draft = RelayDraft.of(data, speaker, room.style.grammar)
    message, _ = await posting.commit(room, draft, speaker, meta, "@smalltoak")
    # Each line has its microsecond, and a divider or a blank line may come first.
    sent.id = round(message.at * 1e6) + draft.roles.index(b"H")
    sent.ts = schemas.timestamp(message.at)
    return schemas.answer(sent, 201)


async def read(request: web.Request) -> web.StreamResponse:
    if refusal := _refusal(request):
        return refusal
    registry, query = request.app[REGISTRY], request.query
    to, sender, since = _checked(query.get("to")), query.get("from"), _since(query.get("since"))
    last = requests.whole(query["last"], "last") if query.get("last") else None
    if to:
        rooms = {name: await directory.find(registry, name) for name in (to, directory.EVERYONE)}
        if room := rooms[to]:
            room.config.check_open()
    else:
        rooms = await directory.every(registry)
    streams = [
        convert.of_room(name, room, None if sender else last)
        for name, room in rooms.items()
        if room
        and not (room.config.suspended or room.config.awaits_host or room.config.awaited_owners)
    ]
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    kept: deque[bytes] = deque(maxlen=last)
    opening, size = b"[", 0
    async for message in convert.merged(streams):
        if message.id >= since and (not sender or message.sender == sender):
            kept.append(schemas.encode(message))
            size += len(message.text) + 100
            if last is None and size > _WRITE_SIZE:
                await response.write(opening + b",".join(kept))
                kept.clear()
                opening, size = b",", 0
    await response.write((opening if kept or opening == b"[" else b"") + b",".join(kept) + b"]\n")
    return response


def _since(text: str | None) -> float:
    """As an id."""
    if not text:
        return 0
    if ago := re.fullmatch(r"([0-9]{1,9}\.?[0-9]{0,9}|\.[0-9]{1,9})([smhd])", text):
        return (time.time() - float(ago[1]) * _SECONDS[ago[2]]) * 1e6
    try:
        # An unescaped + arrives as a blank.
        moment = datetime.fromisoformat(re.sub(r" (\d\d:\d\d)\Z", r"+\1", text))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6
    except ValueError:
        raise TailroomError("since takes 30m, 0.5h, 2d or an ISO time", "bad_request") from None
