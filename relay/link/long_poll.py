"""Long-polling, for a bridge behind a proxy that passes no WebSocket.

A bridge opens a connection, and then keeps one request waiting on `down` and sends on `up`.
Requests are numbered each way. If one is lost or repeated the connection ends, which is harmless.
"""

import asyncio
import contextlib
import secrets
from collections import Counter, defaultdict
from collections.abc import AsyncIterator

from aiohttp import web

from tailroom.platform.tasks import Tasks
from tailroom.protocol.channels import POLL_HEADER, POLL_PATH, Spill, StreamChannel
from tailroom.relay.http import requests
from tailroom.relay.http.app import REGISTRY, routes
from tailroom.relay.link.session import serve_remote
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.services import service

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.relay.server import Relay

_HOLD = 20.0
_ABANDONED = 30.0
_MAX_CONNECTIONS = 4096
_HEADERS = {"Cache-Control": "no-store"}


class _Polled:
    def __init__(self) -> None:
        self.up, self.down = Spill(), Spill()
        self.requests: Counter[str] = Counter()

    async def write(self, data: bytes) -> None:
        await self.down.put(data)

    async def read(self) -> bytes:
        try:
            async with asyncio.timeout(_ABANDONED):
                return await self.up.take()
        except TimeoutError:
            raise ConnectionResetError("the bridge went silent") from None

    async def close(self) -> None:
        self.up.end()
        self.down.end()


class _Pool:
    def __init__(self) -> None:
        self.connections: dict[str, _Polled] = {}
        self.tasks = Tasks()


_pools: defaultdict[Registry, _Pool] = defaultdict(_Pool)


@service
async def polling(relay: "Relay") -> AsyncIterator[None]:
    try:
        yield
    finally:
        await _pools.pop(relay.registry, _Pool()).tasks.stop()


@routes.post(POLL_PATH)
async def connect(request: web.Request) -> web.Response:
    registry = request.app[REGISTRY]
    pool, name = _pools[registry], secrets.token_urlsafe(24)
    if len(pool.connections) >= _MAX_CONNECTIONS:
        raise web.HTTPServiceUnavailable
    polled = pool.connections[name] = _Polled()
    channel = StreamChannel(polled)
    session = pool.tasks.start(
        serve_remote(registry, channel, channel.allow, requests.origin(request))
    )
    session.add_done_callback(lambda _: pool.connections.pop(name))
    return web.Response(headers=_HEADERS | {POLL_HEADER: name})


@routes.post(POLL_PATH + r"/{way:up|down|close}/{n:\d{1,18}}")
async def carry(request: web.Request) -> web.Response:
    polled = _pools[request.app[REGISTRY]].connections.get(request.headers.get(POLL_HEADER, ""))
    if polled is None:
        raise web.HTTPGone
    way, body = request.match_info["way"], b""
    try:
        if way == "close" or int(request.match_info["n"]) != polled.requests[way]:
            raise ConnectionResetError
        polled.requests[way] += 1
        if way == "up":
            await polled.up.put(await request.clone(client_max_size=Spill.BODY + 1).read())
        else:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_HOLD):
                    body = await polled.down.take()
    except (ConnectionError, asyncio.CancelledError) as error:
        await polled.close()
        if isinstance(error, ConnectionError):
            raise web.HTTPGone from None
        raise
    return web.Response(body=body, headers=_HEADERS)
