"""The page's routes. Each call carries its tokens in a header, which no other site can send."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any

from aiohttp import web
from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.rpc import Operations
from tailroom.relay.http import requests, schemas
from tailroom.relay.web.backend import Desk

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
class _Visit:
    desk: Desk
    request: web.Request
    tokens: list[str]

    async def call(self, room: str, op: str, **args: Any) -> Any:
        result = await self.desk.call(self.tokens[0], room, op, args)
        requests.trust(self.request)
        return result


_operation: Operations[_Visit] = Operations()


def add_to(routes: web.RouteTableDef, desk_for: Callable[[web.Request], Desk]) -> None:
    routes.get("/")(_file)
    routes.get("/web/{name}")(_file)

    @routes.post("/web/api/{op}")
    async def call(request: web.Request) -> web.Response:
        if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise TailroomError("another site cannot call the page; open its link", "forbidden")
        held = requests.bearer(request).split()[:_MAX_SEATS]
        if not held:
            raise TailroomError("the request has no token; open an invite link", "unauthorized")
        args = await requests.body(request, dict[str, Any])
        visit = _Visit(desk_for(request), request, held)
        response = schemas.answer(await _operation.run(visit, request.match_info["op"], args))
        response.headers.update(_HEADERS)
        return response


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


@_operation
async def enter(visit: _Visit, secret: str) -> None:
    await visit.desk.enter(visit.tokens[0], secret)


@_operation
async def leave(visit: _Visit) -> None:
    await visit.desk.leave(visit.tokens[0])


@_operation
async def rooms(visit: _Visit, seen: str = "", wait: bool = False) -> dict[str, Any]:
    """With `wait`, answers once the rooms differ from the version `seen`.

    A long poll, since that also passes a proxy that buffers streams.
    """
    changed = asyncio.Event() if wait else None
    give_up = asyncio.get_running_loop().time() + _POLL
    while True:
        with contextlib.ExitStack() as until:
            state = await _survey(visit, changed, until)
            if changed is None or state["version"] != seen or state["refused"]:
                return state
            try:
                async with asyncio.timeout_at(give_up):
                    await changed.wait()
            except TimeoutError:
                return state
            changed.clear()


async def _survey(
    visit: _Visit, changed: asyncio.Event | None, until: contextlib.ExitStack
) -> dict[str, Any]:
    listed, refused = [], {}
    for token in visit.tokens:
        seat = tokens.room_of(token)
        try:
            found = await visit.desk.rooms(token, changed, until)
        except TailroomError as error:
            if error.code not in _LOST_SEAT:
                raise
            refused[seat] = str(error)
        else:
            requests.trust(visit.request)
            listed += [each.shown() | {"seat": seat} for each in found]
    state = {"rooms": listed, "refused": refused}
    return state | {"version": xxh3_64_hexdigest(schemas.encode(state))}


@_operation
async def page(
    visit: _Visit,
    room: str,
    limit: int,
    before: int | None = None,
    after: int | None = None,
    cursor: tuple[int, str] | None = None,
) -> Any:
    from tailroom.relay.web import markup

    found = await visit.call(
        room, "web_page", limit=limit, before=before, after=after, cursor=cursor
    )
    await asyncio.to_thread(markup.render, found.get("messages", []))
    return found


@_operation
async def text(visit: _Visit, room: str, id: int, start: int) -> Any:
    return await visit.call(room, "web_text", id=id, start=start)


@_operation
async def search(
    visit: _Visit, room: str, query: str, limit: int, before: int | None = None
) -> Any:
    return await visit.call(room, "web_search", query=query, limit=limit, before=before)


@_operation
async def post(
    visit: _Visit, room: str, text: str, client_id: str, reply_to: int | None = None
) -> None:
    await visit.call(room, "post", text=text, client_id=client_id, reply_to=reply_to)


@_operation
async def allow(visit: _Visit, room: str, name: str, allowed: bool) -> None:
    await visit.desk.allow(visit.tokens[0], room, name, allowed)
