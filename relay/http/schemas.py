"""A message as the API gives it. Its other answers are made beside their handlers."""

import functools
import time
from typing import Any

import msgspec
from aiohttp import web

from tailroom.chat import attachments, previews
from tailroom.chat.interest import Interest
from tailroom.chat.passages import LONG
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import LiveRoom

encode = msgspec.json.Encoder().encode


class ApiAttachment(msgspec.Struct):
    name: str
    size: int
    blake3: str
    # For its URL. A post may leave it out.
    id: str = ""


class ApiMessage(msgspec.Struct, omit_defaults=True):
    id: int
    room: str
    author: str | None
    text: str
    time: str
    seat: str
    reply_to: int | None
    client_id: str | None = None
    forwarded: bool = False
    peer: dict[str, int] | None = None
    edited: bool = False
    continues: int | None = None
    edits: int | None = None
    mentioned_before: list[str] | None = None
    raw: str | None = None
    attachments: list[ApiAttachment] | None = None
    header: str = ""
    delivery: dict[str, str] | None = None
    preview: bool = False
    tag: str | None = None


def message(room: LiveRoom, found: history.NumberedMessage, with_raw: bool = False) -> ApiMessage:
    files = history.parsed(room, found).attachments if attachments.MARK in found.raw else ()
    return ApiMessage(
        found.id,
        room.config.label,
        found.author,
        found.text,
        timestamp(found.at),
        found.seat,
        found.reply_to,
        found.meta.get("client_id"),
        found.forwarded,
        found.meta.get("peer"),
        found.edited,
        found.continues,
        found.edits,
        found.mentioned_before or None,
        found.raw if with_raw else None,
        list(map(attachment, files)) or None,
    )


def shorten(
    room: LiveRoom, served: ApiMessage, found: history.NumberedMessage, reader: str
) -> None:
    """Puts a preview in place of a long message's text."""
    # No character costs more than six bytes.
    if 6 * len(found.raw) > LONG:
        whole = history.parsed(room, found)
        shown = previews.if_long(whole, room.config.label, Interest(reader).spots)
        if shown is not whole:
            served.text, served.raw, served.preview = shown.text, served.raw and shown.raw, True


def attachment(file: attachments.Attachment) -> ApiAttachment:
    return ApiAttachment(file.name, file.size, file.blake3, file.id)


def timestamp(at: float) -> str:
    return f"{_second(int(at))}.{int(at % 1 * 1000):03}Z"


@functools.lru_cache(maxsize=64)
def _second(at: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))


def answer(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = encode(value) + b"\n"
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
