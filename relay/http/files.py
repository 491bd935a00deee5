"""Uploading and downloading attachments. `receive` and `send` serve any kind of credential."""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from urllib.parse import quote

from aiohttp import web
from blake3 import blake3

from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment
from tailroom.errors import TailroomError
from tailroom.protocol.file_calls import MAX_PIECE, Holding
from tailroom.relay.http import requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms.files import RoomFiles, no_such_file
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.storage import files
from tailroom.relay.storage.base import StoreError

# Gives the caller as of now, or raises. It is asked again for each piece.
Admit = Callable[[], Awaitable[Caller]]

_SILENCE = 30.0
# A line may come a moment before its file's upload begins.
_BEGINS_WITHIN = 3.0
# Whatever its name or its bytes, a browser saves it, and never shows or runs it.
_INERT = {
    "Content-Type": "application/octet-stream",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Accept-Ranges": "bytes",
}


def download_headers(name: str) -> dict[str, str]:
    name = attachments.safe_name(name)
    plain = re.sub(r"[^ -~]|[%;]", "_", name)
    saved_as = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    return _INERT | {"Content-Disposition": saved_as}


async def receive(request: web.Request, admit: Admit, name: str) -> Attachment:
    """Stores a request's body. Its hash is known only at the end, so it is spooled first."""
    held, caller, size = request.app[REGISTRY].files, await admit(), length(request)
    caller.require_writer()
    await held.check_quota(caller.room, size)
    digest = blake3()
    try:
        with tempfile.TemporaryFile() as spool:
            async for data in body(request):
                await admit()
                digest.update(data)
                await asyncio.to_thread(spool.write, data)
            made = Attachment(name, size, digest.hexdigest())
            start = (await held.offer(await admit(), made.id)).size
            while spool.seek(start) < size:
                data = await asyncio.to_thread(spool.read, MAX_PIECE)
                start = await held.put(await admit(), made.id, start, data)
    except ConnectionError:
        raise
    except OSError as error:
        raise StoreError(error.strerror) from error
    await _checked(held, caller.room, made.id)
    return made


async def send(request: web.Request, admit: Admit, file: str, name: str) -> web.StreamResponse:
    """Only a file that has matched its hash is served."""
    await _await_whole(request, admit, _checked_id(file))
    room, size = (await admit()).room, attachments.size_of(file)
    span = _span(request, size)
    response = web.StreamResponse(headers=download_headers(name))
    response.content_length = left = len(span)
    if left < size:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    await response.prepare(request)
    if request.method == "HEAD":
        return response
    try:
        async for data in files.pieces(
            request.app[REGISTRY].store.files, room.uid, file, span.start
        ):
            await admit()
            await response.write(data[:left])
            if not (left := max(0, left - len(data))):
                break
    except (TailroomError, StoreError):
        pass  # The short body tells.
    if left:
        response.force_close()
    return response


async def check_whole(request: web.Request, room: LiveRoom, attached: list[Attachment]) -> None:
    attachments.check_count(len(attached))
    for each in attached:
        if not await request.app[REGISTRY].files.has_whole(room, _checked_id(each.id)):
            raise TailroomError(
                f"the relay does not have {each.name}; upload it to this room first, and name it "
                "by its BLAKE3 hash, as `b3sum` prints it",
                "unknown_file",
            )


async def _await_whole(request: web.Request, admit: Admit, file: str) -> None:
    began, wait = time.monotonic(), requests.wait(request)
    while True:
        held = await request.app[REGISTRY].files.holding((await admit()).room, file)
        waited = time.monotonic() - began
        if held and held.is_whole:
            return
        if not held and waited >= min(wait, _BEGINS_WITHIN):
            raise no_such_file()
        if held and waited >= wait:
            raise TailroomError(
                f"the file is still arriving at the relay, which has {held.size:,} bytes of it",
                "incomplete",
            )
        await asyncio.sleep(min(0.005 + waited / 10, 0.25))


def _span(request: web.Request, size: int) -> range:
    try:
        span = range(size)[request.http_range]
    except ValueError:
        return range(size)  # A range that is not understood is ignored.
    if not span and "Range" in request.headers:
        raise TailroomError(f"the file has {size:,} bytes; ask for a range within it", "bad_range")
    return span


def _checked_id(file: str) -> str:
    if not attachments.is_id(file):
        raise TailroomError("a file's id is its BLAKE3 in hex, a dash and its size", "bad_request")
    return file


def length(request: web.Request) -> int:
    if request.content_length is None and request.body_exists:
        raise TailroomError("an upload needs a Content-Length; send a file", "bad_request")
    if request.content_type.startswith("multipart/") or "Content-Encoding" in request.headers:
        raise TailroomError("the body must be the file's own bytes; use `curl -T`", "bad_request")
    attachments.check_size(size := request.content_length or 0)
    return size


async def body(request: web.Request) -> AsyncIterator[bytes]:
    """In large pieces, since each is a row in a database."""
    left = request.content_length or 0
    piece = bytearray()
    while left:
        try:
            async with asyncio.timeout(_SILENCE):
                data = await request.content.read(MAX_PIECE - len(piece))
        except TimeoutError:
            raise TailroomError(f"no bytes came for {_SILENCE:g} seconds", "timeout") from None
        if not data:
            raise ConnectionResetError
        piece += data
        left -= len(data)
        if len(piece) == MAX_PIECE or not left:
            yield bytes(piece)
            piece.clear()


async def _checked(held: RoomFiles, room: LiveRoom, file: str) -> Holding:
    if holding := await held.checked(room, file):
        return holding
    raise TailroomError(
        "the bytes do not match the hash; check that the id has their BLAKE3 hash, as `b3sum` "
        "prints it, and not SHA-256, and send the file again",
        "bad_hash",
    )


async def _by_token(request: web.Request) -> Admit:
    token, caller = await requests.authorize(request)
    return partial(request.app[REGISTRY].admit, token, caller.room.uid)


async def upload(request: web.Request) -> web.Response:
    made = await receive(request, await _by_token(request), request.query.get("name", ""))
    return schemas.answer(schemas.attachment(made), 201)


async def upload_part(request: web.Request) -> web.Response:
    admit, held = await _by_token(request), request.app[REGISTRY].files
    file = _checked_id(request.match_info["file"])
    start = requests.whole(request.query.get("start", "0"), "start")
    if start + length(request) > attachments.size_of(file):
        raise TailroomError("there are more bytes than the file's size", "bad_request")
    await held.offer(await admit(), file)
    async for data in body(request):
        await held.put(await admit(), file, start, data)
        start += len(data)
    return schemas.answer(await _checked(held, (await admit()).room, file))


async def download(request: web.Request) -> web.StreamResponse:
    name = request.query.get("name", "")
    return await send(request, await _by_token(request), request.match_info["file"], name)
