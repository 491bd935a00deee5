"""The WebSocket over which bridges talk to the relay."""

from aiohttp import web

from tailroom import wire
from tailroom.channels import SocketChannel
from tailroom.relay.api import requests
from tailroom.relay.endpoints import HUB, routes
from tailroom.relay.listening import visitor_of
from tailroom.relay.session import serve_remote


@routes.get(wire.PATH)
async def link(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(max_msg_size=wire.MAX_FRAME, compress=False, heartbeat=30)
    await socket.prepare(request)
    visitor = visitor_of(request)

    def allow(size: int | None) -> None:
        if visitor:
            visitor.allowance = size

    await serve_remote(request.app[HUB], SocketChannel(socket), allow, requests.origin(request))
    return socket
