"""Long-polling, for a bridge behind a proxy that passes no WebSocket.

A bridge opens a connection, and then keeps one request waiting on `down` and sends on `up`.
Requests are numbered each way. If one is lost or repeated the connection ends, which is harmless.
"""

import asyncio
import contextlib
import secrets
from collections import Counter

from aiohttp import web

from tailroom.platform.tasks import Tasks
from tailroom.protocol.channels import POLL_HEADER, POLL_PATH, BodyBuffer, StreamChannel
from tailroom.relay.http import requests
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.link.session import serve_remote

_HOLD = 20.0
_ABANDONED = 30.0
_MAX_CONNECTIONS = 4096
_HEADERS = {"Cache-Control": "no-store"}


class _Polled:
    def __init__(self) -> None:
        self.up, self.down = BodyBuffer(), BodyBuffer()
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


class PolledConnections:
    def __init__(self) -> None:
        self.connections: dict[str, _Polled] = {}
        self.tasks = Tasks()


POOL = web.AppKey("long_poll", PolledConnections)


async def connect(request: web.Request) -> web.Response:
    registry = request.app[REGISTRY]
    pool, name = request.app[POOL], secrets.token_urlsafe(24)
    if len(pool.connections) >= _MAX_CONNECTIONS:
        raise web.HTTPServiceUnavailable
    polled = pool.connections[name] = _Polled()
    channel = StreamChannel(polled)
    session = pool.tasks.start(
        serve_remote(registry, channel, channel.allow, requests.origin(request))
    )
    session.add_done_callback(lambda _: pool.connections.pop(name))
    return web.Response(headers=_HEADERS | {POLL_HEADER: name})


async def carry(request: web.Request) -> web.Response:
    polled = request.app[POOL].connections.get(request.headers.get(POLL_HEADER, ""))
    if polled is None:
        raise web.HTTPGone
    action, body = request.match_info["action"], b""
    try:
        if action == "close" or int(request.match_info["n"]) != polled.requests[action]:
            raise ConnectionResetError
        polled.requests[action] += 1
        if action == "up":
            await polled.up.put(await request.clone(client_max_size=BodyBuffer.BODY + 1).read())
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


ROUTES = [
    web.post(POLL_PATH, connect),
    web.post(POLL_PATH + r"/{action:up|down|close}/{n:\d{1,18}}", carry),
]
