"""Reading a request: who sent it, about which room, and with what."""

import asyncio
import hmac
import re
from typing import TypeVar

import msgspec
from aiohttp import web

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.relay import limits
from tailroom.relay.http.listener import as_stranger, connection_of
from tailroom.relay.rooms import history
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller, LiveRoom

REGISTRY = web.AppKey("registry", Registry)

_T = TypeVar("_T")
_MAX_TOKENS = 64
_BODY_DEADLINE = 30.0


def bearer(request: web.Request) -> str:
    scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def trust(request: web.Request) -> None:
    """The request has shown a credential, so its connection may stay open between requests."""
    if connection := connection_of(request):
        connection.is_trusted = True


def shows(request: web.Request, digest: str) -> bool:
    """Whether the request has the token with this hash."""
    if matches := hmac.compare_digest(tokens.digest(bearer(request)), digest):
        trust(request)
    return matches


def origin(request: web.Request) -> EntryMeta:
    """What is stored with each line that the request brings."""
    connection = connection_of(request)
    return {"peer": connection.peer} if connection and connection.peer else {}


async def holders(request: web.Request) -> list[tuple[str, Caller]]:
    """Each token of the request, with its holder in its own room. Commas separate several."""
    found = []
    for token in bearer(request).replace(",", " ").split()[:_MAX_TOKENS]:
        try:
            found.append((token, await request.app[REGISTRY].admit(token)))
        except TailroomError as error:
            if error.code != "unknown_room":
                raise
            raise TailroomError("the relay does not know this token", "unauthorized") from None
    if not found:
        raise TailroomError(
            "the request has no token; send `Authorization: Bearer TOKEN`, with one from "
            "`tailroom invite ROOM NAME --token`",
            "unauthorized",
        )
    trust(request)
    return found


async def authorize(request: web.Request) -> tuple[str, Caller]:
    """The token, and its holder in the room that the path names by id or identity."""
    wanted, held = request.match_info["room"], await holders(request)
    for token, caller in held:
        room = caller.room
        if wanted in (room.config.label, room.uid):
            return token, caller
        labels = (wanted, wanted.removeprefix(names.sub_id(room.config.label, "")))
        for uid in (wanted, *(tokens.sub_room(room.uid, label) for label in labels)):
            if uid in room.config.subs:
                return token, await request.app[REGISTRY].admit(token, uid)
    raise TailroomError(
        "this token has no seat in that room; GET /v1/rooms lists its rooms", "forbidden"
    )


async def message(request: web.Request, room: LiveRoom) -> history.NumberedMessage:
    """The one that the path names."""
    return await history.one(room, whole(request.match_info["id"], "a message's id"))


async def body(request: web.Request, shape: type[_T]) -> _T:
    """The JSON body, within the limits of size, time and nesting."""
    data = await content(request)
    try:
        limits.check_json(data)
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TailroomError(f"the body is not the JSON expected: {error}", "bad_request") from None


async def content(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) <= limits.MAX_BODY:
            if request.content.is_eof():
                data = request.content.read_nowait()
            else:
                async with asyncio.timeout(_BODY_DEADLINE):
                    with as_stranger(request):
                        data = await request.read()
            if len(data) <= limits.MAX_BODY:
                return data
    except web.HTTPRequestEntityTooLarge:
        pass
    except TimeoutError:
        raise TailroomError(f"the body took over {_BODY_DEADLINE:g} seconds", "timeout") from None
    except web.RequestPayloadError:
        raise TailroomError("the body's encoding is broken", "bad_request") from None
    raise TailroomError(f"the body is over the limit of {limits.MAX_BODY >> 20} MiB", "too_large")


def whole(text: str, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise TailroomError(f"{name} must be a whole number", "bad_request")
    return int(text)


def limit(request: web.Request) -> int:
    wanted = whole(request.query.get("limit", "100"), "limit")
    if not wanted:
        raise TailroomError("limit must be 1 or more", "bad_request")
    return min(wanted, limits.MAX_PAGE)


def switch(request: web.Request, name: str) -> bool:
    text = request.query.get(name, "0")
    if text not in ("0", "1", "false", "true"):
        raise TailroomError(f"{name} must be 1 or 0", "bad_request")
    return text in ("1", "true")


def wait(request: web.Request) -> float:
    text = request.query.get("wait", "0")
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text):
        raise TailroomError("wait must be a number of seconds", "bad_request")
    return min(float(text), limits.MAX_WAIT)
