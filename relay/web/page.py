"""The page's routes. Each request carries its tokens itself, so no other site can send them."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Callable
from importlib import resources
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web
from xxhash import xxh3_64_hexdigest

from tailroom.chat import attachments
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.rpc import Dispatcher, Handler
from tailroom.relay.http import requests, schemas
from tailroom.relay.web import calls, reading
from tailroom.relay.web.backend import Backend
from tailroom.relay.web.source import RoomSource, joined

_Call = TypeVar("_Call", bound=calls.InRoom[Any])
_POLL = 25.0
_MAX_SEATS = 64
# A larger body is read only once its token has been checked.
_STRANGERS_BODY = 16 << 10
_LOST_SEAT = ("unauthorized", "revoked", "unknown_room", "suspended", "moved")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}


class _Tab(msgspec.Struct):
    backend: Backend
    request: web.Request
    tokens: list[str]

    async def source(self, room: str) -> RoomSource:
        found = await self.backend.source(self.tokens[0], room)
        requests.trust(self.request)
        return found


def routes(backend_for: Callable[[web.Request], Backend]) -> list[web.RouteDef]:
    def tab_of(request: web.Request, shown: str) -> _Tab:
        if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise TailroomError("another site cannot call the page; open its link", "forbidden")
        if not (held := shown.split()[:_MAX_SEATS]):
            raise TailroomError("the request has no token; open an invite link", "unauthorized")
        return _Tab(backend_for(request), request, held)

    async def call(request: web.Request) -> web.Response:
        tab = tab_of(request, requests.bearer(request))
        if request.content_length is None or request.content_length > _STRANGERS_BODY:
            await tab.backend.rooms(tab.tokens[0], None, contextlib.ExitStack())
        args = await requests.body(request, dict[str, object])
        return schemas.answer(
            await _API.answer(tab, request.match_info["op"], args), headers=_HEADERS
        )

    async def upload(request: web.Request) -> web.Response:
        source = await tab_of(request, requests.bearer(request)).source(request.match_info["room"])
        made = await source.files.receive(request, request.query.get("name", ""))
        return schemas.answer(calls.File.of(made), headers=_HEADERS)

    async def download(request: web.Request) -> web.StreamResponse:
        """By a form, so that the browser saves it straight to disk and no URL holds a secret."""
        form = await _form(request)
        source = await tab_of(request, form.get("token", "")).source(request.match_info["room"])
        try:
            file = msgspec.convert(form, calls.File)
        except msgspec.ValidationError as error:
            raise TailroomError(f"that names no file: {error}", "bad_request") from None
        return await source.files.send(request, file.attachment())

    return [
        web.get("/", _file),
        web.get("/web/{name}", _file),
        web.post("/web/api/{op}", call),
        web.post("/web/upload/{room}", upload),
        web.post("/web/download/{room}", download),
    ]


async def _form(request: web.Request) -> dict[str, str]:
    if not 0 < (request.content_length or 0) <= _STRANGERS_BODY:
        raise TailroomError("a download needs a short form", "bad_request")
    return dict(parse_qsl((await requests.content(request)).decode(errors="replace")))


@functools.cache
def _files() -> dict[str, bytes]:
    folder = resources.files("tailroom.relay.web") / "static"
    return {each.name: each.read_bytes() for each in folder.iterdir()}


async def _file(request: web.Request) -> web.Response:
    name = request.match_info.get("name", "index.html")
    if name not in _files():
        raise web.HTTPNotFound
    kind = _TYPES[name.rpartition(".")[2]]
    # A browser asks for the icon again whenever the address changes.
    headers = _HEADERS | {"Cache-Control": "max-age=86400"} if name == "icon.svg" else _HEADERS
    return web.Response(body=_files()[name], content_type=kind, charset="utf-8", headers=headers)


async def _rooms(tab: _Tab, request: calls.PollRooms) -> dict[str, object]:
    # Claims end by this clock, and not by the browser's.
    return await _poll(tab, request) | {"now": time.time()}


async def _poll(tab: _Tab, request: calls.PollRooms) -> dict[str, object]:
    changed = asyncio.Event() if request.wait else None
    give_up = asyncio.get_running_loop().time() + _POLL
    while True:
        with contextlib.ExitStack() as until:
            state = await _survey(tab, changed, until)
            if changed is None or state["version"] != request.seen or state["refused"]:
                return state
            try:
                async with asyncio.timeout_at(give_up):
                    await changed.wait()
            except TimeoutError:
                return state
            changed.clear()


async def _survey(
    tab: _Tab, changed: asyncio.Event | None, until: contextlib.ExitStack
) -> dict[str, object]:
    listed, refused = [], {}
    for token in tab.tokens:
        seat = tokens.room_of(token)
        try:
            found = await tab.backend.rooms(token, changed, until)
        except TailroomError as error:
            if error.code not in _LOST_SEAT:
                raise
            refused[seat] = str(error)
        else:
            requests.trust(tab.request)
            listed += [each.to_json() | {"seat": seat} for each in found]
    state: dict[str, object] = {"rooms": listed, "refused": refused}
    return state | {"version": xxh3_64_hexdigest(schemas.encode(state))}


def _in_room(
    call: type[_Call], run: Callable[[RoomSource, _Call], Awaitable[object]]
) -> Handler[_Tab]:
    async def answer(tab: _Tab, request: _Call) -> object:
        return await run(await tab.source(request.room), request)

    return Handler(call, answer)


async def _post(source: RoomSource, call: calls.SendDraft) -> None:
    if call.me != source.me:
        raise TailroomError(f"you wrote it as {call.me}, and are now {source.me}; send it again")
    await source.files.keep(files := [each.attachment() for each in call.files])
    await source.post(attachments.appended(call.text, files), call.client_id, call.reply_to)


async def _may_attach(source: RoomSource, call: calls.MayAttach) -> None:
    attachments.check_count(call.held + len(call.files))
    for name, size in call.files:
        attachments.check_size(size, attachments.safe_name(name))
    await source.files.check_fits(sum(size for _, size in call.files))


_API = Dispatcher[_Tab](
    calls.Enter.handled_by(lambda tab, call: tab.backend.enter(tab.tokens[0], call.secret)),
    calls.SignOut.handled_by(lambda tab, _: tab.backend.leave(tab.tokens[0])),
    calls.PollRooms.handled_by(_rooms),
    _in_room(calls.Page, reading.page),
    _in_room(calls.Find, reading.find),
    _in_room(calls.Text, reading.text),
    _in_room(calls.Search, reading.search),
    _in_room(calls.Erased, lambda source, call: source.has_erased(call.since)),
    _in_room(calls.Saw, lambda source, call: source.saw(joined(call.spans), call.version)),
    _in_room(
        calls.AllRead, lambda source, call: source.saw([range(call.mark[0] + 1)], call.mark[1])
    ),
    _in_room(calls.Mentions, lambda source, _: source.mentions()),
    _in_room(calls.SendDraft, _post),
    _in_room(calls.MayAttach, _may_attach),
    _in_room(calls.FileStates, lambda source, call: source.files.states(call.files, call.wanted)),
    _in_room(calls.Receipts, lambda source, call: source.receipts(call.ids)),
    _in_room(calls.Release, lambda source, call: source.release(call.path)),
    _in_room(calls.OpenSub, lambda source, call: source.open_sub(call.topic)),
    _in_room(calls.CloseSub, lambda source, call: source.close_sub(call.summary)),
    _in_room(calls.Allow, lambda source, call: source.allow(call.name, call.allowed)),
    _in_room(calls.InviteGuest, lambda source, call: source.invite(call)),
)
