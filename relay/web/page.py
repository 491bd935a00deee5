"""The page's routes. Each call carries its tokens in a header, which no other site can send."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources

from aiohttp import web
from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.protocol import calls, tokens, web_calls
from tailroom.protocol.rpc import Dispatcher, Reply, Request
from tailroom.relay.http import requests, schemas
from tailroom.relay.web.backend import Backend

_POLL = 25.0
_MAX_SEATS = 64
_LOST_SEAT = ("unauthorized", "revoked", "unknown_room", "suspended")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}


@dataclass(slots=True)
class _Tab:
    backend: Backend
    request: web.Request
    tokens: list[str]

    async def call(self, call: calls.Call[Reply]) -> Reply:
        reply = await self.backend.call(self.tokens[0], call)
        requests.trust(self.request)
        return reply


class Enter(Request[None]):
    secret: str


class Leave(Request[None]):
    pass


class Rooms(Request[dict[str, object]]):
    """With `wait`, answers once the rooms differ from the version `seen`.

    A long poll, since that also passes a proxy that buffers streams.
    """

    seen: str = ""
    wait: bool = False


class Allow(Request[None]):
    room: str
    name: str
    allowed: bool


def routes(backend_for: Callable[[web.Request], Backend]) -> list[web.RouteDef]:
    async def call(request: web.Request) -> web.Response:
        if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise TailroomError("another site cannot call the page; open its link", "forbidden")
        held = requests.bearer(request).split()[:_MAX_SEATS]
        if not held:
            raise TailroomError("the request has no token; open an invite link", "unauthorized")
        args = await requests.body(request, dict[str, object])
        tab = _Tab(backend_for(request), request, held)
        response = schemas.answer(await _API.answer(tab, request.match_info["op"], args))
        response.headers.update(_HEADERS)
        return response

    return [web.get("/", _file), web.get("/web/{name}", _file), web.post("/web/api/{op}", call)]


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


async def _enter(tab: _Tab, request: Enter) -> None:
    await tab.backend.enter(tab.tokens[0], request.secret)


async def _leave(tab: _Tab, _: Leave) -> None:
    await tab.backend.leave(tab.tokens[0])


async def _rooms(tab: _Tab, request: Rooms) -> dict[str, object]:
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


async def _page(tab: _Tab, call: web_calls.Page) -> web_calls.Timeline:
    from tailroom.relay.web import markup

    found = await tab.call(call)
    await asyncio.to_thread(markup.render, found.updated + found.messages)
    return found


async def _allow(tab: _Tab, request: Allow) -> None:
    await tab.backend.allow(tab.tokens[0], request.room, request.name, request.allowed)


_API = Dispatcher(
    Enter.handled_by(_enter),
    Leave.handled_by(_leave),
    Rooms.handled_by(_rooms),
    Allow.handled_by(_allow),
    web_calls.Page.handled_by(_page),
    web_calls.Text.handled_by(_Tab.call),
    web_calls.Search.handled_by(_Tab.call),
    calls.Post.handled_by(_Tab.call),
)
